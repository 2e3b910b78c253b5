"""`explain --prompt` with GPT-2 as a whole process, with the model already in the hub's cache.

One peer is a TransformerLens script that saves one logit lens. The other only loads the model with
transformers and prints its next word.
"""

import sys
import tempfile
from contextlib import chdir
from pathlib import Path

from benchmarks.report import Row, cost, show, shown

MODEL = "openai-community/gpt2"
PROMPT = "When Mary and John went to the store, John gave a drink to"
# TransformerLens caps transformers, so it has an environment of its own.
PEER_PYTHON = Path(sys.prefix) / "transformer-lens" / "bin" / "python"

TRANSFORMER_LENS = """
import sys
import matplotlib.pyplot as plt
import torch
from transformer_lens.model_bridge import TransformerBridge

torch.set_grad_enabled(False)
model = TransformerBridge.boot_transformers(sys.argv[1], device="cpu")
_, cache = model.run_with_cache(sys.argv[2], prepend_bos=False)
best = model.unembed(model.ln_final(cache.accumulated_resid()[:, 0])).softmax(-1).max(-1)
plt.imshow(best.values)
for layer, row in enumerate(best.indices):
    for place, word in enumerate(model.to_str_tokens(row)):
        plt.text(place, layer, word, ha="center", size=5)
plt.savefig("peer.png")
"""

BARE = """
import sys
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

tokenizer = AutoTokenizer.from_pretrained(sys.argv[1])
model = AutoModelForCausalLM.from_pretrained(sys.argv[1])
with torch.no_grad():
    logits = model(**tokenizer(sys.argv[2], return_tensors="pt")).logits
print(tokenizer.decode(logits[0, -1].argmax()))
"""


def measure() -> list[Row]:
    explain = ["-m", "planefold", "explain", "--model", f"hf:{MODEL}", "--prompt", PROMPT]
    commands = [
        (sys.executable, *explain, "-o", "page.html"),
        (PEER_PYTHON, "-c", TRANSFORMER_LENS, MODEL, PROMPT),
        (sys.executable, "-c", BARE, MODEL, PROMPT),
    ]
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        ours, peer, bare = (
            min(cost(*words, python=python) for _ in range(3)) for python, *words in commands
        )
        size = Path("page.html").stat().st_size / 1e6
    faster, share, slower = peer[0] / ours[0], ours[1] / peer[1], ours[0] / bare[0]
    return [
        Row(
            "`explain --prompt`",
            shown(*ours),
            f"TransformerLens {shown(*peer)}",
            f"{faster:.2f}×, in {share:.2f} of its memory",
            "1.5×, in half its memory",
            faster >= 1.5 and share <= 0.5,
        ),
        Row(
            "the same",
            shown(*ours),
            f"bare transformers {shown(*bare)}",
            f"{slower:.2f} of its time",
            "at most 1.25",
            slower <= 1.25,
        ),
        Row("its page", f"{size:.2f} MB", target="1 MB", met=size <= 1),
    ]


if __name__ == "__main__":
    show(measure())
