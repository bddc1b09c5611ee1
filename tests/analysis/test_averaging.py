import pytest
import torch
from torch import nn

from charlm.analysis import attention, averaging


def test_the_first_three_versions_agree_on_the_lectures_x():
    torch.manual_seed(1337)
    x = torch.randn(4, 8, 2)[0]
    expected = x.cumsum(0) / torch.arange(1, 9)[:, None]
    versions = averaging.four_versions()
    for version in versions[:3]:
        assert torch.equal(version.values, x)
        torch.testing.assert_close(version.out, expected, atol=1e-5, rtol=0)
    for version in versions:
        torch.testing.assert_close(version.wei @ version.values, version.out)
    assert not torch.allclose(versions[3].wei, versions[2].wei)


def test_the_three_rows_of_digits():
    version = averaging.four_versions(3, 2, 42, digits=True)[1]
    assert version.values.tolist() == [[2, 7], [6, 4], [6, 5]]
    assert version.out.flatten().tolist() == pytest.approx([2, 7, 4, 5.5, 4.6667, 5.3333], abs=5e-5)


def test_the_lectures_head():
    before = torch.get_rng_state()
    head = attention.stages(averaging.lecture_head(), 0, 0)
    assert torch.equal(before, torch.get_rng_state())
    assert head.wei[1, :3].tolist() == pytest.approx([0.1574, 0.8426, 0], abs=5e-5)
    row = [0.0210, 0.0843, 0.0555, 0.2297, 0.0573, 0.0709, 0.2423, 0.2391]
    assert head.wei[7].tolist() == pytest.approx(row, abs=5e-5)
    assert not head.scaled
    assert torch.equal(averaging.four_versions(C=32)[3].wei, head.wei)


def test_without_the_mask_it_is_an_encoder():
    torch.manual_seed(1337)
    x = torch.randn(4, 8, 32)
    k, q, v = (nn.Linear(32, 16, bias=False)(x) for _ in range(3))
    expected = nn.functional.scaled_dot_product_attention(q, k, v, scale=1)[0]
    torch.testing.assert_close(attention.stages(averaging.lecture_head(mask=False), 0, 0).out, expected)
