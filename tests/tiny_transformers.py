"""A tokenizer of a few words, and sentences for it."""

import numpy as np
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers, processors

MARKS = ["<s>", "<pad>", "<unk>", "</s>"]
WORDS = ["good", "bad", "film", "very", "not", "a", "the", "bank", "river", "##s", "##ing", "."]
VOCABULARY = len(MARKS) + len(WORDS)


def sentences(count=12, longest=9, seed=0):
    random = np.random.default_rng(seed)
    return [" ".join(random.choice(WORDS[:9], 1 + 5 * n % longest)) for n in range(count)]


def tokenizer(marked=True, **options):
    """Unless `marked`, it adds nothing to a text, as GPT-2's does not."""
    numbers = {word: number for number, word in enumerate([*MARKS, *WORDS])}
    own = Tokenizer(models.WordPiece(numbers, unk_token="<unk>"))
    own.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    if marked:
        own.post_processor = processors.TemplateProcessing(
            "<s> $A </s>", "<s> $A </s> $B:1 </s>:1", [("<s>", 0), ("</s>", 3)]
        )
    names = ("bos_token", "pad_token", "unk_token", "eos_token")
    options = dict(zip(names, MARKS, strict=True)) | options
    return transformers.PreTrainedTokenizerFast(tokenizer_object=own, **options)


def pipeline(model, tokenizer=None, image_processor=None):
    """What `from_model` needs of a pipeline, for any model: the library has none for some."""
    made = object.__new__(transformers.FeatureExtractionPipeline)
    made.model, made.tokenizer, made.image_processor = model, tokenizer, image_processor
    return made
