"""The field's terms, each explained in one line: for tooltips, for each page's list, and for docs/glossary.md."""

import html
import re

TOPICS = {
    "Text and data": {
        "corpus": "The text that a model is trained on: a list of items, such as names, or running text.",
        "token": "The unit that a model reads and predicts: a character, a word or a piece of a word.",
        "vocabulary": "All the different tokens that a model knows.",
        "tokenizer": "The rule that cuts a text into tokens, and gives each a number, its id.",
        "BPE": "Byte-pair encoding: a tokenizer that keeps merging the commonest pair of tokens into a new one.",
        "context": "The latest tokens, which the model reads to predict the next one.",
        "block_size": "The length of the context: how many of the latest tokens the model reads.",
        "target": "The token that really comes next, which the model has to predict.",
        "split": "A part of the corpus: train is learned from, and val (validation) and test are kept for measuring.",
        "batch": "The examples that a model reads together, in one step.",
    },
    "Training": {
        "training run": "One training of one model, with its settings, its losses and its saved weights.",
        "preset": "A kind of model, with settings that suit it.",
        "parameter": "One of the numbers that training adjusts. Most parameters are called weights.",
        "training step": "The model reads one batch, and every weight is changed a little to lower the loss.",
        "snapshot": "The weights as they were at one step. The step slider moves through a run's snapshots.",
        "loss": "How surprised the model is by the tokens that really come next. Lower is better.",
        "train loss": "The loss on text that the model learns from. Lower is better.",
        "val loss": "Validation loss: the loss on text that the model never trains on. Lower is better.",
        "nat": "The unit of the loss. A token that was given the probability p costs -ln p nats.",
        "bits per character": "The loss in a unit that is the same for all tokenizers. Lower is better.",
        "uniform guess": "The loss of a model that gives every token the same probability.",
        "counted bigram": "A model made by counting which token follows which. It reads only the last token.",
        "gradient": "For each weight or activation, how the loss would change if that number were a little larger.",
        "learning rate": "How far each step moves the weights against their gradient. Its setting is lr.",
        "init_scale": "The factor by which the hidden layers' random initial weights are multiplied.",
        "optimizer": "The rule that turns gradients into changes of the weights.",
        "SGD": "Stochastic gradient descent, the plainest optimizer: it subtracts the gradient times lr.",
        "K-FAC": "An optimizer that allows for how the weights of a layer act together, and so needs fewer steps.",
        "Muon": "An optimizer that makes a matrix's update equally large in all directions.",
        "seed": "The number that fixes all random choices. The same seed gives the same result.",
        "diverged": "The loss blew up in training, usually because the learning rate was too high.",
        "fine-tune": "To train an already trained model further, often on other text.",
        "sweep": "One run for each value of a setting, to find the best value.",
        "ladder": "A series of models, its rungs, each of which adds one idea to the one before.",
    },
    "Inside a model": {
        "tensor": "A block of numbers. Its shape, such as (B, T, C), counts its examples, positions and channels.",
        "channel": "One place in the vector of numbers that stands for a token. It is also called a feature.",
        "embedding": "The vector of numbers that a model has learned for a token.",
        "activation": "A number that a neuron, or unit, puts out for a given input.",
        "logits": "A model's raw scores, one for each token that could come next.",
        "softmax": "The function that turns scores into probabilities, which are positive and add up to 1.",
        "entropy": "How evenly probabilities are spread. It is 0 when one of them takes everything.",
        "MLP": "Multilayer perceptron: layers of neurons, each of which reads all outputs of the layer before.",
        "tanh": "A function that squeezes any number into the range from -1 to 1.",
        "saturated": "A tanh whose output is nearly -1 or 1. It is flat there, so almost no gradient passes.",
        "dead unit": "A neuron that is saturated or 0 on every example, and so does not learn.",
        "std": "Standard deviation: how far numbers typically lie from their mean. Its square is the variance.",
        "BatchNorm": "A layer that gives each feature a mean of 0 and a std of 1, across the examples of a batch.",
        "LayerNorm": "A layer that gives each example a mean of 0 and a std of 1, across its own features.",
        "RMSNorm": "A simpler LayerNorm, which rescales each example but subtracts no mean.",
        "xhat": "A norm's input once it is standardised. The layer then multiplies it by gamma and adds beta.",
        "eval mode": "A model in use, not in training: BatchNorm takes its running statistics, and dropout is off.",
        "running statistics": "BatchNorm's moving averages of the mean and variance of the training batches.",
        "cosine similarity": "How alike two vectors point: 1 is the same way, 0 at right angles, and -1 opposite.",
        "PCA": "Principal component analysis: it finds the directions in which a set of vectors differs most.",
    },
    "Transformers": {
        "attention": "Each token takes a weighted average of itself and earlier tokens, with weights that it chooses.",
        "attention head": "One set of queries, keys and values. Each head of a layer can look for something else.",
        "q, k and v": "A token's query is what it looks for, its key what it offers, and its value what it passes on.",
        "wei": "The attention weights: a row for each token, which says how much it looks at each of the others.",
        "head_size": "The number of channels in one head's queries, keys and values.",
        "mask": "What keeps a token from looking at later tokens, which would give the answer away.",
        "encoder": "A transformer without the mask, in which every token sees the whole text.",
        "induction head": "A head that finds where a token stood before, and looks at what followed it there.",
        "residual stream": "The running total that each block of a model reads, and adds its result to.",
        "logit lens": "The prediction that a model would make if it stopped after an earlier layer.",
        "rotary positions": "RoPE: queries and keys are rotated by their position, so that scores depend on distance.",
        "SwiGLU": "A feed-forward layer in which half of the neurons are gates for the other half.",
    },
    "WaveNets": {
        "WaveNet": "A model that joins neighbouring positions level by level, and so sees far back with few layers.",
        "convolution": "One small layer that is applied at every position, with the same weights.",
        "dilation": "How far apart the positions are that one convolution joins.",
        "receptive field": "All the inputs that one prediction can depend on.",
    },
    "Sound": {
        "waveform": "Sound as a row of numbers, its samples: the air's pressure, measured 8,000 times a second here.",
        "spectrogram": "A picture of which frequencies sound at each moment. Low ones are at the bottom.",
        "mu-law": "A way to round samples to a few levels, which lie close together where the sound is quiet.",
        "dB": "Decibels compare two sounds: each 6 dB are a factor of two in amplitude.",
        "bits per sample": "The loss of a model of sound. A uniform guess among 256 levels costs 8. Lower is better.",
        "global conditioning": "Every layer is told one thing about the whole clip, such as its speaker and its word.",
        "local conditioning": "Every layer is told something that changes in time: here, how far the word has come.",
        "context stack": "A second, smaller WaveNet that reads a longer stretch at a lower rate for the main one.",
    },
    "Sampling": {
        "prompt": "The start of a text, which the model continues.",
        "temperature": "Below 1 the likely tokens get likelier still, and above 1 the choice gets more even.",
        "top-k": "Only the k likeliest tokens can be drawn.",
        "top-p": "Only the likeliest tokens can be drawn: as many as it takes for their probabilities to add up to p.",
    },
}
TERMS = {term: meaning for terms in TOPICS.values() for term, meaning in terms.items()}

_OF_PAGE = {
    "train": "training run; preset; token; parameter; training step; loss; train loss; val loss; uniform guess; "
    "counted bigram; learning rate; optimizer; seed; fine-tune",
    "flow": "token; embedding; channel; residual stream; attention head; q, k and v; logits; softmax; logit lens; "
    "target; loss; gradient; learning rate",
    "shapes": "tensor; batch; channel; parameter; activation; MLP; WaveNet; convolution; dilation; receptive field",
    "attention": "attention; attention head; q, k and v; wei; head_size; mask; softmax; encoder; induction head; "
    "logit lens",
    "softmax": "logits; softmax; entropy; nat; q, k and v; wei; head_size; std; gradient",
    "normalization": "batch; channel; std; BatchNorm; LayerNorm; RMSNorm; xhat; eval mode; running statistics; "
    "saturated",
    "embeddings": "token; embedding; cosine similarity; PCA; snapshot",
    "health": "activation; tanh; saturated; dead unit; std; gradient; SGD; BatchNorm; uniform guess",
    "sample": "prompt; logits; softmax; temperature; top-k; top-p; seed; context; target; loss; bits per character",
    "data": "corpus; token; vocabulary; tokenizer; BPE; split; context; target; batch; counted bigram",
    "sound": "WaveNet; waveform; spectrogram; receptive field; dilation; mu-law; dB; bits per sample; "
    "global conditioning; local conditioning; context stack; temperature; seed",
    "compare": "training run; val loss; bits per character; seed; ladder; sweep; diverged",
}
_BY_LOWER = {term.lower(): meaning for term, meaning in TERMS.items()}
_NAMED = re.compile(rf"\b({'|'.join(map(re.escape, sorted(TERMS, key=len, reverse=True)))})s?\b", re.IGNORECASE)


def of_page(page: str) -> dict[str, str]:
    """The terms that a page's pictures use."""
    return {term: TERMS[term] for term in _OF_PAGE[page].split("; ")} if page in _OF_PAGE else {}


def meaning_in(label: str) -> str | None:
    """That of the first term in a label."""
    found = _NAMED.search(label)
    return found and _BY_LOWER.get(found[1].lower())


def explained(text: str) -> str:
    """Plain text as HTML, in which pointing at a term's first mention shows its meaning."""
    given: set[str | None] = {None}

    def marked(found: re.Match[str]) -> str:
        if (meaning := meaning_in(found[0])) in given:
            return found[0]
        given.add(meaning)
        return f'<abbr title="{html.escape(str(meaning))}">{found[0]}</abbr>'

    return _NAMED.sub(marked, html.escape(text))
