"""A link to every kind of chart in the app, on the examples."""

from urllib.parse import parse_qsl, urlsplit

CHARTS = [
    "/train",
    "/shapes",
    "/shapes?layer=linear1",
    "/shapes?tab=tree",
    "/shapes?tab=flatten",
    "/shapes?tab=flatten&view=flat",
    "/shapes?tab=convolution",
    "/shapes?tab=convolution&view=gated",
    "/attention?run=shakespeare-transformer",
    "/attention?run=shakespeare-transformer&view=grid",
    "/attention?view=overview&sort=previous",
    "/attention?tab=what-if&view=heads",
    "/attention?tab=one&run=shakespeare-transformer&stage=mask",
    "/attention?tab=one&stage=qk",
    "/attention?tab=one&stage=out",
    "/attention?tab=what-if&silence=0.0",
    "/attention?tab=averaging",
    "/softmax?logits=-1 0.5 -inf",
    "/softmax?tab=head-size",
    "/normalization",
    "/normalization?tab=batch",
    "/normalization?tab=batch&effect=noise",
    "/normalization?tab=batch&effect=running",
    "/normalization?tab=bug",
    "/normalization?tab=trained",
    "/sample?tab=steps&run=shakespeare-transformer",
    "/sample?tab=score",
    "/data",
    "/data?tab=examples",
    "/data?tab=examples&cut=batch",
    "/data?tab=bigram",
    "/embeddings",
    "/embeddings?run=names-2d",
    "/embeddings?tab=similarity",
    "/embeddings?tab=positions",
    "/health",
    "/health?tab=gradients",
    "/health?tab=updates",
    "/health?tab=loss",
    "/compare",
    "/compare?by=size",
    "/compare?tab=ladders",
    "/compare?tab=sweeps",
]


def page_and_params(link):
    parts = urlsplit(link)
    return parts.path[1:], dict(parse_qsl(parts.query))
