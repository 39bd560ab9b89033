"""Download a SmolLM2 model and write it as an 8-bit GGUF file, without torch. Usage: convert.py MODEL OUTPUT"""

import json
import sys
import tempfile
from pathlib import Path

import gguf
import numpy
import safetensors
from huggingface_hub import snapshot_download

EIGHT_BIT = gguf.GGMLQuantizationType.Q8_0


def describe(writer, config):
    for add, key in (
        (writer.add_vocab_size, "vocab_size"),
        (writer.add_context_length, "max_position_embeddings"),
        (writer.add_embedding_length, "hidden_size"),
        (writer.add_feed_forward_length, "intermediate_size"),
        (writer.add_block_count, "num_hidden_layers"),
        (writer.add_head_count, "num_attention_heads"),
        (writer.add_head_count_kv, "num_key_value_heads"),
        (writer.add_layer_norm_rms_eps, "rms_norm_eps"),
        (writer.add_rope_freq_base, "rope_theta"),
    ):
        add(config[key])


def add_vocabulary(writer, folder):
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    by_number = {number: token for token, number in tokenizer["model"]["vocab"].items()}
    control = {token["id"] for token in tokenizer["added_tokens"] if token["special"]}
    numbers = range(len(by_number))
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list([by_number[number] for number in numbers])
    writer.add_token_types([gguf.TokenType.CONTROL if n in control else gguf.TokenType.NORMAL for n in numbers])
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer, quiet=True)
    writer.add_add_bos_token(False)


def widen(tensor):
    """A bfloat16 is the upper half of a float32."""
    assert tensor["dtype"] == "BF16"
    halves = numpy.frombuffer(tensor["data"], numpy.uint16)
    return numpy.left_shift(halves, 16, dtype=numpy.uint32).view(numpy.float32).reshape(tensor["shape"])


def pair_rows(weights, head_size):
    """llama.cpp rotates neighbouring rows of a head; the checkpoint rotates its first half against its second."""
    within_head = numpy.arange(head_size).reshape(2, -1).T.ravel()
    return weights[numpy.add.outer(numpy.arange(0, len(weights), head_size), within_head).ravel()]


def convert(folder, output):
    config = json.loads((folder / "config.json").read_bytes())
    writer = gguf.GGUFWriter(output, "llama")
    describe(writer, config)
    add_vocabulary(writer, folder)
    names = gguf.TensorNameMap(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for source, tensor in safetensors.deserialize((folder / "model.safetensors").read_bytes()):
        name, weights = names.get_name(source, try_suffixes=[".weight"]), widen(tensor)
        if name.endswith((".attn_q.weight", ".attn_k.weight")):
            weights = pair_rows(weights, config["hidden_size"] // config["num_attention_heads"])
        if weights.ndim == 2:
            writer.add_tensor(name, gguf.quantize(weights, EIGHT_BIT), raw_dtype=EIGHT_BIT)
        else:
            writer.add_tensor(name, weights)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    model, output = sys.argv[1:]
    with tempfile.TemporaryDirectory() as download:
        wanted = ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"]
        convert(Path(snapshot_download(model, local_dir=download, allow_patterns=wanted)), output)
