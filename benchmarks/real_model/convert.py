"""Downloads a Llama or dense Granite model by name, and writes it as GGUF. Unlike llama.cpp's own, it needs no PyTorch.

python benchmarks/real_model/convert.py NAME FILE
"""

import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

import gguf
import numpy as np
from huggingface_hub import hf_hub_download

GRANITE = "granitemoehybrid"
# What llama.cpp calls each model type's architecture, and its way of splitting text.
TYPES = {"llama": ("llama", "smollm"), GRANITE: ("granite", "dbrx")}
LARGE = 2**30  # Bytes of weights. A larger model gets four bits a weight, which would ruin a smaller one.


def document(name: str, file: str) -> Any:
    return json.loads(Path(hf_hub_download(name, file)).read_bytes())


def add_shape(writer: Any, config: dict[str, Any]) -> None:
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    if config["model_type"] == GRANITE:
        writer.add_attention_scale(config["attention_multiplier"])
        writer.add_embedding_scale(config["embedding_multiplier"])
        writer.add_residual_scale(config["residual_multiplier"])
        writer.add_logit_scale(config["logits_scaling"])


def add_tokenizer(writer: Any, name: str, config: dict[str, Any]) -> None:
    tokenizer = document(name, "tokenizer.json")
    texts = {number: text for text, number in tokenizer["model"]["vocab"].items()}
    kinds = dict.fromkeys(texts, gguf.TokenType.NORMAL)
    for added in tokenizer["added_tokens"]:
        texts[added["id"]] = added["content"]
        kinds[added["id"]] = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
    numbers = range(config["vocab_size"])
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(TYPES[config["model_type"]][1])
    writer.add_token_list([texts[number] for number in numbers])
    writer.add_token_types([kinds[number] for number in numbers])
    writer.add_token_merges(
        [pair if isinstance(pair, str) else " ".join(pair) for pair in tokenizer["model"]["merges"]]
    )
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    template = document(name, "tokenizer_config.json").get("chat_template")
    writer.add_chat_template(template or Path(hf_hub_download(name, "chat_template.jinja")).read_text())


def stored_tensors(path: Path) -> Iterator[tuple[str, Any]]:
    """NumPy has no bfloat16, which is the upper half of a float32."""
    content = np.memmap(path, mode="r")
    start = 8 + int.from_bytes(content[:8].tobytes(), "little")
    for key, entry in json.loads(content[8:start].tobytes()).items():
        if key == "__metadata__":
            continue
        if entry["dtype"] != "BF16":
            sys.exit(f"{key} is {entry['dtype']}, and only BF16 can be converted.")
        first, last = (start + offset for offset in entry["data_offsets"])
        halves = np.asarray(content[first:last]).view(np.uint16)
        yield key, np.left_shift(halves, 16, dtype=np.uint32).view(np.float32).reshape(entry["shape"])


def as_llama_cpp_has_them(path: Path, config: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for key, tensor in stored_tensors(path):
        part = key.split(".")[-2]
        if part in heads:  # Its rotary embedding pairs neighbouring rows, where Transformers pairs a head's halves.
            rows = np.arange(len(tensor)).reshape(heads[part], 2, -1).transpose(0, 2, 1)
            yield key, tensor[rows.ravel()]
        elif part == "input_linear":  # Granite stores two matrices as one.
            for half, matrix in zip(("gate_proj", "up_proj"), np.split(tensor, 2), strict=True):
                yield key.replace("shared_mlp.input_linear", f"mlp.{half}"), matrix
        else:
            yield key.replace("shared_mlp.output_linear", "mlp.down_proj"), tensor


def convert(name: str, target: Path) -> None:
    config = document(name, "config.json")
    if config["model_type"] not in TYPES or config.get("num_local_experts") or "mamba" in config.get("layer_types", []):
        sys.exit(f"{name} is neither a Llama nor a dense Granite. Get it as a GGUF file, and pass that file's path.")
    weights, unfinished = Path(hf_hub_download(name, "model.safetensors")), target.with_suffix(".part")
    writer = gguf.GGUFWriter(unfinished, TYPES[config["model_type"]][0])
    add_shape(writer, config)
    add_tokenizer(writer, name, config)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for key, tensor in as_llama_cpp_has_them(weights, config):
        is_coarse = weights.stat().st_size > LARGE and ".layers." in key
        precision = gguf.GGMLQuantizationType["F32" if tensor.ndim == 1 else "Q4_0" if is_coarse else "Q8_0"]
        writer.add_tensor(names.get_name(key, [".weight"]), gguf.quantize(tensor, precision), raw_dtype=precision)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    unfinished.replace(target)


if __name__ == "__main__":
    convert(sys.argv[1], Path(sys.argv[2]))
