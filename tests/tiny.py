"""Tiny random models, saved as the published ones are."""

import json

import torch
import transformers

SMALL = {"hidden_size": 32, "num_attention_heads": 2, "intermediate_size": 48}
WAV2VEC = SMALL | {
    "num_hidden_layers": 4,
    "conv_dim": [16] * 7,
    "num_conv_pos_embeddings": 8,
    "num_conv_pos_embedding_groups": 2,
    "initializer_range": 0.2,
}
LARGE = {"feat_extract_norm": "layer", "do_stable_layer_norm": True, "conv_bias": True}
FAMILIES = {
    "wav2vec2": ("Wav2Vec2Model", {}),
    "xlsr": ("Wav2Vec2ForPreTraining", LARGE),
    "mms-lid": ("Wav2Vec2ForSequenceClassification", LARGE | {"adapter_attn_dim": 4}),
    "hubert": ("HubertModel", {"feat_proj_layer_norm": False, "conv_pos_batch_norm": True}),
    "wavlm": ("WavLMModel", {"num_buckets": 32, "max_bucket_distance": 80}),
    "wavlm-large": ("WavLMModel", LARGE),
}


def wav2vec(folder, family="wav2vec2", pickled=False):
    name, settings = FAMILIES[family]
    torch.manual_seed(0)
    kind = getattr(transformers, name)
    model = kind(kind.config_class(**WAV2VEC | settings)).eval()
    for parameter in model.parameters():
        parameter.data += 0.1 * torch.randn_like(parameter) * (parameter.ndim == 1)
    model.save_pretrained(folder)
    if pickled:  # as the older models on the hub are
        (folder / "model.safetensors").unlink()
        old = {"parametrizations.weight.original0": "weight_g"}
        old |= {"parametrizations.weight.original1": "weight_v"}
        weights = model.state_dict()
        for new, former in old.items():
            weights = {key.replace(new, former): value for key, value in weights.items()}
        torch.save(weights, folder / "pytorch_model.bin")
    return model.base_model


def w2v_bert(folder):
    torch.manual_seed(0)
    reach = {"left_max_position_embeddings": 16, "right_max_position_embeddings": 4}
    config = transformers.Wav2Vec2BertConfig(num_hidden_layers=4, **SMALL, **reach)
    model = transformers.Wav2Vec2BertModel(config).eval()
    for parameter in model.parameters():
        parameter.data += 0.1 * torch.randn_like(parameter)
    model.save_pretrained(folder)
    return model


def ecapa(folder, width=16):
    """The names and shapes of SpeechBrain's embedding_model.ckpt."""
    torch.manual_seed(0)
    weights = {}

    def convolution(name, outputs, inputs, size):
        weights[f"{name}.conv.weight"] = torch.randn(outputs, inputs, size) / (inputs * size) ** 0.5
        weights[f"{name}.conv.bias"] = 0.1 * torch.randn(outputs)

    def tdnn(name, outputs, inputs, size):
        convolution(f"{name}.conv", outputs, inputs, size)
        for key, value in torch.nn.BatchNorm1d(outputs).state_dict().items():
            weights[f"{name}.norm.norm.{key}"] = value

    tdnn("blocks.0", width, 20, 5)
    for block in (f"blocks.{n}" for n in (1, 2, 3)):
        tdnn(f"{block}.tdnn1", width, width, 1)
        tdnn(f"{block}.tdnn2", width, width, 1)
        for scale in range(3):
            tdnn(f"{block}.res2net_block.blocks.{scale}", width // 4, width // 4, 3)
        convolution(f"{block}.se_block.conv1", 4, width, 1)
        convolution(f"{block}.se_block.conv2", width, 4, 1)
    tdnn("mfa", 3 * width, 3 * width, 1)
    folder.mkdir(exist_ok=True)
    torch.save(weights, folder / "embedding_model.ckpt")
    (folder / "config.json").write_text(json.dumps({"speechbrain_interface": "SpeakerRecognition"}))
    (folder / "hyperparams.yaml").write_text("never: !apply:sys.exit [read]")
    return folder


def bert(folder):
    letters = "abcdefghijklmnopqrstuvwxyz"
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "store", "story", "blue", *letters]
    tokens += [f"##{letter}" for letter in letters]
    torch.manual_seed(0)
    config = transformers.BertConfig(
        vocab_size=len(tokens), num_hidden_layers=2, max_position_embeddings=64, **SMALL
    )
    model = transformers.BertForMaskedLM(config)
    model.cls.predictions.bias.data[tokens.index("store")] = 9
    model.save_pretrained(folder)
    transformers.BertTokenizer({t: n for n, t in enumerate(tokens)}).save_pretrained(folder)
    return folder
