"""The built-in captioner: a small decoder that reads SigLIP's embedding of the whole picture."""

from copy import deepcopy

import torch
from torch import Tensor, nn
from torch.nn.functional import linear, normalize, scaled_dot_product_attention

from itmsc.config import CAPTION_WORDS
from itmsc.runtime.backends import Runtime

END = 0  # also starts a caption; words are numbered from 1
SPACE = 320  # dimensions of the space that pictures and texts share

_WIDTH, _HEADS, _LAYERS, _PREFIX = 384, 6, 3, 3
_HEAD_WIDTH = _WIDTH // _HEADS
_BEAMS, _SHORTEST = 3, 6
_RECALL_TEMPERATURE = 0.03
# Too hurtful to risk on a stranger's photograph, whether or not the guess is right.
_UNSAID = {"lingerie", "underwear", "bra", "panties", "homeless", "drunk", "pregnant"}


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.attend = nn.Sequential(nn.LayerNorm(_WIDTH), nn.Linear(_WIDTH, 3 * _WIDTH))
        self.output = nn.Linear(_WIDTH, _WIDTH)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(_WIDTH), nn.Linear(_WIDTH, 1024), nn.GELU(), nn.Linear(1024, _WIDTH)
        )
        self.dropout = nn.Dropout(0.1)

    def forward(self, states: Tensor, past: Tensor) -> tuple[Tensor, Tensor]:
        """New positions (B, L, width), after the keys and values (2, B, heads, P, head width)."""
        parts = self.attend(states).reshape(*states.shape[:2], 3, _HEADS, _HEAD_WIDTH)
        parts = parts.permute(2, 0, 3, 1, 4)
        query, known = parts[0], torch.cat([past.to(parts.dtype), parts[1:]], 3)
        places = torch.arange(known.shape[3], device=states.device)
        earlier = places <= places[past.shape[3] :, None]
        attended = scaled_dot_product_attention(query, known[0], known[1], earlier)
        states = states + self.dropout(self.output(attended.transpose(1, 2).flatten(2)))
        return states + self.dropout(self.feed_forward(states)), known


class Blocks(nn.ModuleList):
    def forward(self, states: Tensor, pasts: Tensor) -> tuple[Tensor, Tensor]:
        """`pasts` holds each layer's past. Returns it with the new positions added."""
        known = []
        for layer, block in enumerate(self):
            states, past = block(states, pasts[layer])
            known.append(past)
        return states, torch.stack(known)


class NextWord(nn.Module):
    """One step of decoding, as a module that the runtime can compile. It shares the weights."""

    def __init__(self, blocks: Blocks, norm: nn.LayerNorm, words: nn.Parameter) -> None:
        super().__init__()
        self.blocks, self.norm = blocks, norm
        self.score = nn.Linear(_WIDTH, len(words), bias=False, device="meta")
        self.score.weight = words

    def forward(self, states: Tensor, pasts: Tensor) -> tuple[Tensor, Tensor]:
        """The logits of the word after `states` (B, 1 + words), and the longer past."""
        states, pasts = self.blocks(states, pasts)
        return self.score(self.norm(states[:, -1])), pasts

    def examples(self) -> list[tuple[Tensor, ...]]:
        words = 8 * self.score.weight
        typical = words[torch.linspace(0, len(words) - 1, 128).long()].view(8, 16, _WIDTH)
        small = typical[:2, :3]
        return [(typical, _no_past(typical)), (small, self(small, _no_past(small))[1])]


def _no_past(states: Tensor) -> Tensor:
    return states.new_zeros(_LAYERS, 2, len(states), _HEADS, 0, _HEAD_WIDTH)


class Captioner(nn.Module):
    """Pictures and texts are centred into one space, so the decoder can learn from text alone.

    Beside a point it reads the mean of the nearest points in `memory`, which holds quantised
    embeddings of training texts, never the texts.
    """

    picture_mean: Tensor
    basis: Tensor
    memory: Tensor

    def __init__(self, vocabulary: list[str], picture_width: int, memories: int) -> None:
        super().__init__()
        self.vocabulary = vocabulary
        self.register_buffer("picture_mean", torch.zeros(picture_width))
        self.register_buffer("basis", torch.zeros(picture_width, SPACE))
        self.register_buffer("memory", torch.zeros(memories, SPACE, dtype=torch.int8))
        self.prefix = nn.Linear(2 * SPACE, _PREFIX * _WIDTH)
        self.words = nn.Parameter(0.03 * torch.randn(1 + len(vocabulary), _WIDTH))
        self.positions = nn.Parameter(0.1 * torch.randn(1 + CAPTION_WORDS, _WIDTH))
        self.blocks = Blocks(Block() for _ in range(_LAYERS))
        self.norm = nn.LayerNorm(_WIDTH)
        self._compiled: nn.Module | None = None
        self._points: Tensor | None = None
        self._unsaid = [number for number, word in enumerate(vocabulary, 1) if word in _UNSAID]

    def _next_word(self) -> NextWord:
        return NextWord(self.blocks, self.norm, self.words)

    def compile_with(self, runtime: Runtime, weights: bytes) -> None:
        """Have `describe` decode on the runtime's back end. `weights` identifies these weights."""
        step = self._next_word()
        self._compiled = runtime.compile(NextWord, weights, lambda: deepcopy(step))

    def place(self, pictures: Tensor) -> Tensor:
        """Whole-picture embeddings (B, D) -> unit points (B, SPACE)."""
        return normalize((normalize(pictures, dim=-1) - self.picture_mean) @ self.basis, dim=-1)

    def memory_points(self) -> Tensor:
        if self._points is None or self._points.device != self.memory.device:
            self._points = normalize(self.memory.float(), dim=-1)
        return self._points

    def _start(self, points: Tensor, forget: Tensor | None = None) -> Tensor:
        """The prefix tokens. `forget` names a memory for each row to leave out, or -1."""
        memory = self.memory_points()
        closeness = points @ memory.T / _RECALL_TEMPERATURE
        if forget is not None:
            own = forget[:, None] == torch.arange(len(memory), device=forget.device)
            closeness = closeness.masked_fill(own, -1e4)
        recalled = normalize(closeness.softmax(-1) @ memory, dim=-1)
        return self.prefix(8 * torch.cat([points, recalled], -1)).unflatten(1, (_PREFIX, _WIDTH))

    def _embed(self, words: Tensor, position: int) -> Tensor:
        embedded = nn.functional.embedding(words, self.words)
        return 8 * embedded + self.positions[position : position + words.shape[1]]

    def _decode(self, states: Tensor, pasts: Tensor | None) -> tuple[Tensor, Tensor]:
        states, pasts = self.blocks(states, _no_past(states) if pasts is None else pasts)
        return self.norm(states.float()), pasts

    def forward(self, points: Tensor, words: Tensor, forget: Tensor | None = None) -> Tensor:
        """Next-word logits (B, L, 1 + words) for captions (B, L) that begin with END."""
        states = torch.cat([self._start(points, forget), self._embed(words, 0)], 1)
        return linear(self._decode(states, None)[0][:, _PREFIX:], self.words)

    @torch.no_grad()
    def describe(self, pictures: Tensor) -> list[str]:
        """One caption for each whole-picture embedding (B, D), by beam search."""
        size, device = len(pictures), pictures.device
        words = torch.full((size, 1), END, device=device)
        # One at a time, so that no neighbour can tip a value's rounding to low precision.
        starts = torch.cat([self._start(self.place(picture[None])) for picture in pictures])
        states = torch.cat([starts, self._embed(words, 0)], 1)
        scores, pasts = torch.zeros(size, 1, device=device), _no_past(states)
        next_word = self._compiled or self._next_word()
        for length in range(CAPTION_WORDS + 1):
            logits, pasts = next_word(states, pasts)
            options = _allowed(logits.float().log_softmax(-1), words, length)
            options[:, self._unsaid] = -1e4
            totals = (scores.view(-1, 1) + options).view(size, -1)
            beams, count = scores.shape[1], options.shape[1]
            scores, chosen = totals.topk(_BEAMS)
            parents = (
                chosen // count + beams * torch.arange(size, device=device)[:, None]
            ).flatten()
            words = torch.cat([words[parents], (chosen % count).view(-1, 1)], 1)
            # Scores only fall, so once the best beam has ended no other can pass it.
            if (words[::_BEAMS, -1] == END).all():
                break
            pasts = pasts.index_select(2, parents)
            states = self._embed(words[:, -1:], length + 1)
        return [self.spell(row) for row in words[::_BEAMS].tolist()]

    @torch.no_grad()
    def sample(self, points: Tensor, forget: Tensor) -> list[list[int]]:
        """One caption drawn at random for each point, for training."""
        words = torch.full((len(points), 1), END, device=points.device)
        states = torch.cat([self._start(points, forget), self._embed(words, 0)], 1)
        ended, pasts = torch.zeros_like(words, dtype=torch.bool), None
        for length in range(CAPTION_WORDS):
            states, pasts = self._decode(states, pasts)
            chances, options = linear(states[:, -1], self.words).float().softmax(-1).topk(8)
            word = options.gather(1, chances.multinomial(1)).masked_fill(ended, END)
            words, ended = torch.cat([words, word], 1), word == END
            if ended.all():
                break
            states = self._embed(word, length + 1)
        return [[word for word in row if word != END] for row in words.tolist()]

    def spell(self, words: list[int]) -> str:
        return " ".join(self.vocabulary[word - 1] for word in words if word != END)


def _allowed(options: Tensor, words: Tensor, length: int) -> Tensor:
    """Rule out repeated word pairs and captions too short or long. An ended caption stays ended."""
    options.scatter_add_(1, words[:, 1:], -1e4 * (words[:, :-1] == words[:, -1:]))
    if length < _SHORTEST:
        options[:, END] = -1e4
        return options
    ending = (words[:, -1] == END) | (length == CAPTION_WORDS)
    options[ending] = -1e4
    options[ending, END] = 0
    return options
