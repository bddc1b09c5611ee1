"""A model's own code, as a page shows it."""

import inspect

from charlm.config import ModelSettings


def model_code(s: ModelSettings) -> str:
    """The methods that compute, of each class that this model is made of, from the whole down to its parts."""
    if stored := s.family.code:
        return stored.source
    own = (each for each in s.family.layer_classes() if not each.__module__.startswith("torch."))
    return "\n\n".join(code for each in own if (code := class_code(each)))


def class_code(layer: type) -> str:
    """A class without its `__init__`; nothing if that leaves no method."""
    methods = [each for name, each in vars(layer).items() if inspect.isfunction(each) and not name.startswith("__")]
    return f"class {layer.__name__}:\n" + "\n".join(map(inspect.getsource, methods)) if methods else ""
