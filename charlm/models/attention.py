from charlm.models.transformer import SelfAttention  # noqa: F401  SHIM
