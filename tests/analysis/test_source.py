import ast

import pytest

from charlm.analysis.source import model_code
from charlm.presets import PRESETS


@pytest.mark.parametrize("preset", PRESETS)
def test_a_models_code_is_a_screenful_with_no_cache_or_kernel(preset):
    code = model_code(PRESETS[preset].settings)
    assert ast.parse(code).body and code.count("\n") < 60
    assert not [word for word in ("cache", "Fast", "fused", "mkldnn", "scaled_dot_product") if word in code]


@pytest.mark.parametrize(
    ("preset", "line"),
    [
        ("gpt", "x = x + self.attn(self.norm1(x), positions)"),
        ("gpt", "q @ k.transpose(-2, -1)"),
        ("wavenet", "xhat = (x - mean) / torch.sqrt(var + self.eps)"),
        ("gru", "z = self.update_gate(x_z + h_z)"),
    ],
)
def test_it_has_the_lines_of_the_lectures(preset, line):
    assert line in model_code(PRESETS[preset].settings)
