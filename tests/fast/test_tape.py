import pytest
import torch

from charlm.fast.tape import Tape


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
@pytest.mark.parametrize(
    "function",
    [
        lambda x: x @ x.T,
        lambda x: x.T.reshape(-1) + 1,  # a reshape that has to copy
        lambda x: x.T.contiguous().double(),
        lambda x: x.new_zeros(3, 4).add_(x),  # starts from zeros each time
        lambda x: (x * 2).unsqueeze_(0).transpose_(0, 2) + 1,
        lambda x: torch.stack(x.chunk(2, dim=1)).amax(0),
        lambda x: torch.nn.functional.layer_norm(x, (4,)),
    ],
)
def test_a_replay_computes_on_the_new_input(function, mode):
    with mode():
        x = torch.randn(3, 4)
        with Tape() as tape:
            result = function(x)
        for _ in range(2):
            x.normal_()
            tape.replay()
            assert torch.equal(result, function(x))


def test_a_step_that_reads_a_value_is_refused():
    with pytest.raises(RuntimeError, match="cannot read a tensor's value"), Tape():
        torch.ones(()).item()
