"""The CNN1D-LSTM of Matos et al., which learns from scratch."""

import torch
from torch import nn

from isogloss.neural.body import AudioBody, power_spectra

FFT, WINDOW, HOP = 4096, 3000, 2000  # the paper's; it gives no widths
FILTERS, KERNEL, UNITS = 128, 3, 128


class CnnLstmBody(AudioBody):
    def __init__(self) -> None:
        super().__init__()
        self.config, self.width = {"model_type": "cnn-lstm"}, UNITS
        self.convolution = nn.Conv1d(FFT // 2 + 1, FILTERS, KERNEL, padding="same")
        self.lstm = nn.LSTM(FILTERS, UNITS, batch_first=True)
        self.register_buffer("window", torch.hann_window(WINDOW), persistent=False)

    def states(self, waves: torch.Tensor, thinned: int = 0) -> list[torch.Tensor]:
        with torch.autocast(waves.device.type, enabled=False):
            spectra = (power_spectra(waves, FFT, HOP, self.window, "constant") + 1e-6).log10()
        spectra = torch.layer_norm(spectra, spectra.shape[1:])
        return [self.lstm(self.convolution(spectra.mT).relu().mT)[0]]
