"""Recognisers that learn: from transcripts, and with fewer layers from their former selves."""

import copy
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from torch.nn.functional import kl_div
from torch.nn.utils.rnn import pad_sequence

from isogloss.asr.ctc import BLANK, LONGEST_S, SPACE, STEP_S, read_symbols
from isogloss.asr.prompt import prompt_of
from isogloss.asr.words import comparable
from isogloss.audio.clip import RATE
from isogloss.audio.mel import LEVEL, log_mel
from isogloss.base.arrays import Array, spread_over
from isogloss.base.checkpoint import Checkpoint
from isogloss.base.errors import InputError
from isogloss.encoders.wav2vec import STEADY
from isogloss.neural.transformers import pretrained, pretrained_model, quiet

IGNORED = -100
TEMPERATURE = 2.0
TEACHERS_SHARE = 0.5  # of the loss


class Student(torch.nn.Module):
    model: Any
    has_new_letters = False
    learning_rate: float

    def __init__(self) -> None:
        super().__init__()
        self.teacher: Any = None

    def labels(self, text: str) -> list[int]:
        raise NotImplementedError

    def most_labels(self, seconds: float) -> int:
        raise NotImplementedError

    def inputs(self, waves: Sequence[Array]) -> list[torch.Tensor]:
        raise NotImplementedError

    def stack(self) -> tuple[Any, str]:
        """The module whose layers are distilled, with their number's name in the configuration."""
        raise NotImplementedError

    def scored_steps(
        self, output: Any, labels: torch.Tensor, *inputs: torch.Tensor
    ) -> torch.Tensor:
        """Which of the outputs are no padding."""
        raise NotImplementedError

    def run(self, model: Any, labels: torch.Tensor, *inputs: torch.Tensor) -> Any:
        return model(*inputs, labels=labels)

    def collate(self, waves: Sequence[Array], labels: Sequence[list[int]]) -> list[torch.Tensor]:
        padded = pad_sequence([torch.tensor(one) for one in labels], True, IGNORED)
        return [padded, *self.inputs(waves)]

    def forward(self, *batch: torch.Tensor) -> torch.Tensor:
        output = self.run(self.model, *batch)
        if not self.teacher:
            return output.loss
        heard = self.scored_steps(output, *batch)
        with torch.no_grad():
            taught = self.run(self.teacher.eval(), *batch).logits
        ours, theirs = (
            (logits[heard] / TEMPERATURE).log_softmax(-1) for logits in (output.logits, taught)
        )
        gap = TEMPERATURE**2 * kl_div(ours, theirs, reduction="batchmean", log_target=True)
        return (1 - TEACHERS_SHARE) * output.loss + TEACHERS_SHARE * gap

    def shrink(self, layers: int) -> None:
        """Keep evenly spaced layers, and the whole model as their teacher."""
        if self.has_new_letters:
            raise InputError(
                "This model cannot write the corpus's letters, so it cannot teach them. Fine-tune "
                "it first, and then give the result --layers."
            )
        stack, count = self.stack()
        if len(stack.layers) <= layers:
            raise InputError(f"Its `{count}` is only {len(stack.layers)}. Give fewer --layers.")
        self.teacher = copy.deepcopy(self.model).requires_grad_(False)
        kept = spread_over(len(stack.layers), layers)
        stack.layers = torch.nn.ModuleList(stack.layers[at] for at in kept)
        setattr(self.model.config, count, len(kept))

    def freeze(self, layers: int) -> None:
        """The encoder's lowest layers, and all below them."""
        encoder = self.model.base_model.encoder
        if layers and any(weight.requires_grad for weight in encoder.parameters()):
            getattr(self.model.base_model, "feature_projection", encoder).requires_grad_(False)
            encoder.requires_grad_(False).layers[layers:].requires_grad_(True)

    def save(self, folder: Path) -> None:
        """As transformers does, so that other tools can use it too."""
        with quiet():
            self.model.cpu().save_pretrained(folder)
            self.processor.save_pretrained(folder)


class WhisperStudent(Student):
    learning_rate = 3e-5

    def __init__(self, checkpoint: Checkpoint, language: str | None) -> None:
        super().__init__()
        name, own = checkpoint.name, prompt_of(checkpoint)
        language = language or own.language
        kind = transformers.WhisperForConditionalGeneration
        self.model = pretrained_model(kind, name)
        self.model.model.encoder.embed_positions.requires_grad_(False)
        self.processor = pretrained(transformers.WhisperProcessor, name)
        generation = self.model.generation_config
        self.prompt = []
        if getattr(generation, "is_multilingual", False):
            if f"<|{language}|>" not in generation.lang_to_id:
                raise InputError(
                    "Whisper must be told the language. Give its code, as in --language te."
                )
            self.prompt = [
                generation.lang_to_id[f"<|{language}|>"],
                generation.task_to_id[own.task],
            ]
            generation.language, generation.task = language, own.task
        self.prompt.append(generation.no_timestamps_token_id)

    def labels(self, text: str) -> list[int]:
        tokenizer = self.processor.tokenizer
        words = tokenizer.encode(f" {text.strip()}", add_special_tokens=False, verbose=False)
        return [*self.prompt, *words, tokenizer.eos_token_id]

    def most_labels(self, seconds: float) -> int:
        return int(self.model.config.max_target_positions)

    def inputs(self, waves: Sequence[Array]) -> list[torch.Tensor]:
        padded = (np.pad(wave, (0, LONGEST_S * RATE - len(wave))) for wave in waves)
        return [
            torch.tensor(np.array([log_mel(w, self.model.config.num_mel_bins).T for w in padded]))
        ]

    def stack(self) -> tuple[Any, str]:
        return self.model.model.decoder, "decoder_layers"

    def scored_steps(
        self, output: Any, labels: torch.Tensor, *inputs: torch.Tensor
    ) -> torch.Tensor:
        return labels != IGNORED

    def forward(self, *batch: torch.Tensor) -> torch.Tensor:
        """Student and teacher share one pass through the encoder."""
        labels, spectrograms = batch
        return super().forward(labels, self.model.model.encoder(spectrograms).last_hidden_state)

    def run(self, model: Any, labels: torch.Tensor, *inputs: torch.Tensor) -> Any:
        return model(encoder_outputs=inputs, labels=labels, use_cache=False)

    def shrink(self, layers: int) -> None:
        """The encoder stays as it is, since only far more speech could teach a smaller one."""
        super().shrink(layers)
        self.teacher.model.encoder = self.model.model.encoder.requires_grad_(False)
        self.model.generation_config.alignment_heads = None  # they name layers that are gone


class CtcStudent(Student):
    learning_rate = 1e-4

    def __init__(self, checkpoint: Checkpoint, texts: Sequence[str], keep_case: bool) -> None:
        super().__init__()
        self.keep_case = keep_case
        letters = {letter for text in texts for letter in self.spelled(text)}
        self.symbols = read_symbols(checkpoint) if "lm_head.weight" in checkpoint else []
        settings: dict[str, Any] = {"ctc_loss_reduction": "mean", "ctc_zero_infinity": True}
        former, self.has_new_letters = self.symbols, not letters <= set(self.symbols)
        if self.has_new_letters:
            self.symbols = [BLANK, SPACE, *sorted(letters - {SPACE})]
            settings |= {"vocab_size": len(self.symbols), "pad_token_id": 0}
        self.model = pretrained_model(
            transformers.AutoModelForCTC,
            checkpoint.name,
            ignore_mismatched_sizes=True,
            **STEADY | settings,
        )
        self.model.freeze_feature_encoder()
        if self.has_new_letters:  # the old rows go, but those of letters that stay
            head = self.model.lm_head
            head.reset_parameters()
            for at, symbol in ((n, s) for n, s in enumerate(self.symbols) if s in former):
                for part in ("weight", "bias"):
                    old = checkpoint[f"lm_head.{part}"][former.index(symbol)]
                    getattr(head, part).data[at] = torch.tensor(old)
        self.masks = self.model.config.feat_extract_norm == "layer"  # the others never saw one
        self.processor = transformers.Wav2Vec2FeatureExtractor(return_attention_mask=self.masks)

    def spelled(self, text: str) -> str:
        return SPACE.join(comparable(text, keep_case=self.keep_case))

    def labels(self, text: str) -> list[int]:
        return [self.symbols.index(letter) for letter in self.spelled(text)]

    def most_labels(self, seconds: float) -> int:
        return int(seconds / STEP_S) - 1

    def inputs(self, waves: Sequence[Array]) -> list[torch.Tensor]:
        normal = [torch.tensor((wave - wave.mean()) / LEVEL) for wave in waves]
        return [
            pad_sequence(normal, True),
            pad_sequence([torch.ones(len(w), dtype=torch.bool) for w in normal], True),
        ]

    def run(self, model: Any, labels: torch.Tensor, *inputs: torch.Tensor) -> Any:
        return model(inputs[0], inputs[1].long() if self.masks else None, labels=labels)

    def stack(self) -> tuple[Any, str]:
        return self.model.base_model.encoder, "num_hidden_layers"

    def scored_steps(
        self, output: Any, labels: torch.Tensor, *inputs: torch.Tensor
    ) -> torch.Tensor:
        return inputs[1][:, :: round(STEP_S * RATE)][:, : output.logits.shape[1]]

    def save(self, folder: Path) -> None:
        super().save(folder)
        blank, space = self.model.config.pad_token_id, "<space>" if "|" in self.symbols else "|"
        names = {SPACE: space}
        vocabulary = {
            "<pad>" if at == blank else names.get(symbol) or symbol or f"<unused{at}>": at
            for at, symbol in enumerate(self.symbols)
        }
        (folder / "vocab.json").write_text(json.dumps(vocabulary), "utf-8")
        tokenizer = {"tokenizer_class": "Wav2Vec2CTCTokenizer", "word_delimiter_token": space}
        (folder / "tokenizer_config.json").write_text(json.dumps(tokenizer), "utf-8")
