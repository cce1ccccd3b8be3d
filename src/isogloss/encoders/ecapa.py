"""SpeechBrain's ECAPA-TDNN. Its graph is exported from PyTorch."""

from typing import TYPE_CHECKING, Any

from isogloss.base.checkpoint import SPEECHBRAIN, Checkpoint
from isogloss.base.errors import needs_extra
from isogloss.encoders.family import EncoderFamily, Notes
from isogloss.recipe.settings import EncoderSettings

if TYPE_CHECKING:
    from isogloss.neural.body import AudioBody


class EcapaFamily(EncoderFamily):
    name, model_types = "ECAPA-TDNN", (SPEECHBRAIN,)

    def graph(self, checkpoint: Checkpoint, settings: EncoderSettings, notes: Notes) -> bytes:
        with needs_extra(f"Converting {checkpoint.name}", "neural"):
            from isogloss.neural.frozen import Frozen
        return Frozen(self.pretrained(checkpoint, settings.layers[-1]), settings).export(notes)

    def depth(self, checkpoint: Checkpoint) -> int:
        return len({name.split(".")[1] for name in checkpoint if name.startswith("blocks.")})

    def pretrained(self, checkpoint: Checkpoint, depth: int) -> AudioBody:
        import torch

        kernels = (n for n in checkpoint if n.endswith("conv.weight") or ".se_block." in n)
        with checkpoint.reading():
            shapes = {n: list(checkpoint[n].shape) for n in kernels if n.endswith("weight")}
            body = self.blank(
                checkpoint.config | {"depth": self.depth(checkpoint), "shapes": shapes}
            )
            body.load_state_dict({k: torch.from_numpy(checkpoint[k]) for k in body.state_dict()})
        return body

    def blank(self, config: dict[str, Any]) -> AudioBody:
        from isogloss.neural.ecapa import EcapaBody

        return EcapaBody(config)
