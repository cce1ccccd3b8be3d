"""Demucs, pyannote and kNN-VC run as tiny random models."""

import json
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import write_audio

import isogloss
from isogloss.audio.decode import read


@pytest.fixture
def interview(speech, tmp_path):
    return isogloss.read_corpus(
        write_audio(tmp_path / "tape.wav", np.tile(speech, 2)), interviews=True
    )


def test_demucs_writes_the_vocals(interview, tmp_path, monkeypatch):
    htdemucs = pytest.importorskip("demucs.htdemucs")
    from safetensors.torch import save_file

    settings = {"sources": ["other", "vocals"], "channels": 8, "t_layers": 1, "segment": 4}
    facts = {"klass": "demucs.htdemucs.HTDemucs", "args": "[]", "kwargs": json.dumps(settings)}
    save_file(htdemucs.HTDemucs(**settings).state_dict(), tmp_path / "tiny.safetensors", facts)
    (tmp_path / "htdemucs.yaml").write_text("models: [tiny]")
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda _, name: tmp_path / name)

    from isogloss.diarization.cleaning import cleaned

    before, after = (read(cleaned(interview.clips()[0], steps)) for steps in ([], ["music"]))
    assert after.shape == before.shape
    assert np.isfinite(after).all()
    assert np.abs(after - before).mean() > 0


def test_a_pyannote_pipeline_from_a_folder_gives_the_turns(interview, tmp_path):
    pytest.importorskip("pyannote.audio")
    import lightning
    import torch
    from pyannote.audio.core.task import Problem, Resolution, Specifications
    from pyannote.audio.models.embedding import XVectorSincNet
    from pyannote.audio.models.segmentation import PyanNet

    torch.manual_seed(0)
    segmentation, embedding = (
        PyanNet(lstm={"hidden_size": 8, "num_layers": 1}),
        XVectorSincNet(dimension=8),
    )
    segmentation.specifications = Specifications(
        Problem.MONO_LABEL_CLASSIFICATION,
        Resolution.FRAME,
        5.0,
        classes=["a", "b"],
        powerset_max_classes=1,
        permutation_invariant=True,
    )
    embedding.specifications = Specifications(Problem.REPRESENTATION, Resolution.CHUNK, 5.0)
    segmentation.build()
    segmentation.classifier.bias.data = torch.tensor([0.0, 9.0, 0.0])  # one voice, all the time
    for name, model in (("segmentation", segmentation), ("embedding", embedding)):
        saved = {
            "state_dict": model.state_dict(),
            "hyper_parameters": dict(model.hparams),
            "pytorch-lightning_version": lightning.__version__,
        }
        model.on_save_checkpoint(saved)
        (tmp_path / name).mkdir()
        torch.save(saved, tmp_path / name / "pytorch_model.bin")
    (tmp_path / "plda").mkdir()
    np.savez(
        tmp_path / "plda/xvec_transform.npz", mean1=np.zeros(8), mean2=np.zeros(8), lda=np.eye(8)
    )
    np.savez(tmp_path / "plda/plda.npz", mu=np.zeros(8), tr=np.eye(8), psi=np.ones(8))
    parts = {name: f"$model/{name}" for name in ("segmentation", "embedding", "plda")}
    config = {
        "pipeline": {"name": "pyannote.audio.pipelines.SpeakerDiarization", "params": parts},
        "params": {
            "clustering": {"threshold": 0.6, "Fa": 0.07, "Fb": 0.8},
            "segmentation": {"min_duration_off": 0.0},
        },
    }
    (tmp_path / "config.yaml").write_text(json.dumps(config))

    (row,) = isogloss.prepare(
        interview, tmp_path / "out", diarizer=str(tmp_path)
    ).recordings.itertuples()
    assert (row.voices, row.kept_s) == (1, pytest.approx(12, abs=0.2))


def test_knnvc_renders_speech_in_each_reference_voice(speech, tmp_path, monkeypatch):
    knnvc = pytest.importorskip("TTS.vc.models.knnvc")
    from TTS.vc.configs.knnvc_config import KNNVCConfig
    from TTS.vc.layers.freevc.wavlm.wavlm import WavLM, WavLMConfig
    from TTS.vocoder.models.hifigan_generator import HifiganGenerator

    from isogloss.features.voices import reference_voices

    sizes = {
        "encoder_layers": 6,
        "encoder_embed_dim": 32,
        "encoder_ffn_embed_dim": 32,
        "encoder_attention_heads": 2,
    }
    monkeypatch.setattr(knnvc, "get_wavlm", lambda: WavLM(WavLMConfig(sizes)).eval())
    vocoder = HifiganGenerator(
        32,
        1,
        "1",
        [[1, 3, 5]],
        [3],
        [20, 16, 4, 4],
        32,
        [10, 8, 2, 2],
        inference_padding=0,
        pre_linear=32,
    )
    converter = SimpleNamespace(vc_model=knnvc.KNNVC(KNNVCConfig()), vocoder_model=vocoder)
    monkeypatch.setattr("TTS.api.TTS", lambda *_, **__: SimpleNamespace(voice_converter=converter))
    write_audio(tmp_path / "a.wav", speech[:32_000])
    write_audio(tmp_path / "b.wav", speech[::-1].copy())

    first, second = (voice(speech) for voice in reference_voices(str(tmp_path), "knnvc"))
    assert len(first) == pytest.approx(len(speech), abs=640)
    assert not np.array_equal(first, second)
