"""What training will cost in memory and time, by arithmetic on a family's size. It needs no torch."""

from charlm.config import ModelSettings, Settings
from charlm.families.size import Size

# How much is evaluated in one pass: it should stay in the processor's cache, and must stay in its memory.
TARGETS_AT_ONCE, NUMBERS_AT_ONCE = 2048, 100_000_000
# The nominal time is that of bare steps on a fast processor. Whole runs of the tuned presets, with their evaluations,
# snapshots and K-FAC's covariances, take 1.3 to 2.2 times as long on one like a laptop's.
USUAL_SLOWNESS = 1.7
GPU_FACTOR = 400  # how much faster than that processor the nominal GPU is at a step's arithmetic


def evaluated_at_once(s: ModelSettings, vocab_size: int, device: str) -> int:
    """The rows in one pass of an evaluation."""
    targets = TARGETS_AT_ONCE if device == "cpu" else 8 * TARGETS_AT_ONCE
    rows = targets if s.family.windowed else targets // s.block_size
    return max(1, min(rows, NUMBERS_AT_ONCE // s.family.size(vocab_size).activations))


def memory_bytes(s: Settings, vocab_size: int, device: str) -> tuple[int, int, int]:
    """Roughly what training holds: the weights (with gradients, optimizer state and copies), a batch, an evaluation."""
    model = s.family.size(vocab_size)
    row = 4 * 2 * model.activations
    # A CUDA graph keeps its activations beside those of the eager steps.
    batches = 2 if device == "cuda" else 1
    return 4 * 10 * model.parameters, row * s.batch_size * batches, row * evaluated_at_once(s, vocab_size, device)


def nominal_seconds(s: Settings, vocab_size: int, device: str = "cpu") -> float:
    """Training time on a nominal two-core CPU, or GPU. Nothing is measured, so that a run can be planned by it."""
    model = s.family.size(vocab_size)
    work = s.batch_size * _row_seconds(model)
    if s.optimizer == "muon":
        work += model.parameters * 15e-9
    elif s.optimizer == "kfac":
        work += model.parameters * 8e-9
    if device == "cpu":
        return s.steps * (work + model.layers * 40e-6)
    return s.steps * (work / GPU_FACTOR + model.layers * 30e-6)


def nominal_loss_seconds(s: Settings, vocab_size: int, rows: int, device: str) -> float:
    """The time to measure the loss on so many rows. A forward pass is about a third of a step."""
    return rows * _row_seconds(s.family.size(vocab_size)) / 3 / (1 if device == "cpu" else GPU_FACTOR)


def _row_seconds(model: Size) -> float:
    return model.products / 25e9 + model.activations / 1e9
