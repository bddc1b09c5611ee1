"""A model's size by arithmetic alone: it answers without torch, and for models too large to build."""

from dataclasses import dataclass


@dataclass
class Size:
    """A model's parameters, and the work of one forward pass over one row of a batch."""

    parameters: int = 0
    products: int = 0  # multiplications in matrix products
    activations: int = 0  # numbers that the layers put out
    layers: int = 0  # calls of a layer

    def add(self, parameters: int, positions: int, width: int, fan_in: int = 0) -> None:
        self.parameters += parameters
        self.products += positions * fan_in * width
        self.activations += positions * width
        self.layers += 1

    def embedding(self, rows: int, positions: int, width: int) -> None:
        self.add(rows * width, positions, width)

    def linear(self, positions: int, fan_in: int, width: int, bias: bool = True) -> None:
        self.add(fan_in * width + (width if bias else 0), positions, width, fan_in)

    def norm(self, kind: str, positions: int, width: int) -> None:
        if kind != "none":
            self.add(2 * width, positions, width)

    def values(self, positions: int, width: int) -> None:
        """A step without parameters, such as a nonlinearity."""
        self.add(0, positions, width)

    def output(self, positions: int, fan_in: int, vocab_size: int) -> None:
        self.linear(positions, fan_in, vocab_size)
        self.values(positions, vocab_size)  # the softmax in the loss
