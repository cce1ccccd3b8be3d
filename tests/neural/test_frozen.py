from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tiny
import torch
import transformers

import isogloss
from isogloss.audio.mel import levelled
from isogloss.audio.vad import Window
from isogloss.encoders.building import build_encoder, frozen_network
from isogloss.neural.frozen import Batcher
from isogloss.recipe.settings import EncoderSettings


def states(settings, wave):
    return build_encoder(settings).states(Window(wave, np.arange(len(wave) // 512)), None)


def normal(hidden):
    return torch.layer_norm(hidden[0, ::2], hidden.shape[2:]).detach().numpy()


@pytest.mark.parametrize(("int8", "tolerance"), [(False, 0.01), (True, 0.2)])
def test_whisper_from_a_folder_agrees_with_transformers(speech, tmp_path, int8, tolerance):
    whisper = transformers.WhisperModel.from_pretrained("openai/whisper-tiny").eval()
    whisper.save_pretrained(tmp_path, max_shard_size="60MB")
    wave = levelled(np.tile(speech, 5))
    mel = transformers.WhisperFeatureExtractor()(wave, sampling_rate=16_000, return_tensors="pt")
    expected = normal(
        whisper.encoder(mel.input_features, output_hidden_states=True).hidden_states[3]
    )
    found = states(EncoderSettings(str(tmp_path), (3,), int8=int8, window_s=30), wave)
    assert np.abs(found[0] - expected).mean() < tolerance


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_each_wav2vec_family_agrees_with_transformers(family, speech, tmp_path):
    model = tiny.wav2vec(tmp_path, family, pickled=family in ("xlsr", "wavlm"))
    wave = transformers.Wav2Vec2FeatureExtractor()(speech, sampling_rate=16_000).input_values
    hidden = model(torch.tensor(np.array(wave)), output_hidden_states=True).hidden_states
    found = states(EncoderSettings(str(tmp_path), (1, 3), int8=False), speech)
    np.testing.assert_allclose(found, [normal(hidden[1]), normal(hidden[3])], atol=0.03)


@pytest.mark.parametrize(("int8", "tolerance"), [(False, 1e-4), (True, 0.05)])
def test_w2v_bert_agrees_with_transformers(speech, tmp_path, int8, tolerance):
    model, wave = tiny.w2v_bert(tmp_path), levelled(speech)
    bands = transformers.SeamlessM4TFeatureExtractor()(wave, sampling_rate=16_000).input_features
    hidden = model(torch.tensor(bands), output_hidden_states=True).hidden_states
    found = states(EncoderSettings(str(tmp_path), (1, 3), int8=int8), speech)
    assert np.abs(found - [normal(hidden[1]), normal(hidden[3])]).mean() < tolerance


@pytest.mark.parametrize("family", ["whisper", "wav2vec2", "wavlm", "w2v_bert", "ecapa"])
def test_batches_for_a_gpu_give_the_graphs_frames_whatever_their_neighbours(
    family, speech, tmp_path
):
    if family in tiny.FAMILIES:
        tiny.wav2vec(tmp_path, family)
    elif family != "whisper":
        getattr(tiny, family)(tmp_path)
    name = "openai/whisper-tiny" if family == "whisper" else str(tmp_path)
    settings = EncoderSettings(name, (1, 2, 3), full_rate_layers=1, int8=False)
    waves = [speech[at * 999 :][: 512 * (40 + 31 * (at % 3))] for at in range(12)]
    with ThreadPoolExecutor(12) as pool:
        batched = list(pool.map(Batcher(frozen_network(settings), "cpu"), map(levelled, waves)))
    for wave, found in zip(waves[:4], batched, strict=False):
        assert np.abs(found - states(settings, wave)).mean() < 0.02


def test_ecapa_agrees_with_speechbrain(speech, tmp_path):
    pytest.importorskip("speechbrain")
    from speechbrain.lobes.features import Fbank
    from speechbrain.lobes.models.ECAPA_TDNN import ECAPA_TDNN

    theirs, seen = ECAPA_TDNN(60, channels=[32, 32, 32, 32, 96], se_channels=8).eval(), []
    torch.save(theirs.state_dict(), tmp_path / "embedding_model.ckpt")
    (tmp_path / "hyperparams.yaml").touch()
    theirs.mfa.register_forward_hook(lambda *call: seen.append(call[2].mT))
    wave = torch.from_numpy(levelled(speech))[None]
    bands = Fbank(n_mels=60)(wave)
    theirs(bands - bands.mean(dim=1, keepdim=True))
    ours = frozen_network(EncoderSettings(str(tmp_path))).body
    torch.testing.assert_close(ours.top(wave), seen[0], atol=1e-3, rtol=1e-3)


class Payload:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_a_pickle_that_holds_code_is_refused_unrun(training, tmp_path):
    tiny.wav2vec(tmp_path, pickled=True)
    torch.save({"weight": Payload(tmp_path / "ran")}, tmp_path / "pytorch_model.bin")
    with pytest.raises(isogloss.InputError, match="damaged"):
        isogloss.train(training, encoder=tmp_path)
    assert not (tmp_path / "ran").exists()
