"""Where the sentence model's files are: in a folder that the user names, or in the Hugging Face hub's cache.

Run as a module, it fetches them into that cache.
"""

import logging
import os
import sys
from pathlib import Path

from crawlproj.errors import UserError, one_line

logger = logging.getLogger(__name__)
MODEL = "Xenova/all-MiniLM-L6-v2"
NETWORK, TOKENIZER = "onnx/model_quantized.onnx", "tokenizer.json"
VARIABLE = "CRAWLPROJ_SENTENCE_MODEL"


def name_folder(folder: str | None) -> None:
    """Have this process and its children read the model from a folder, if one is given."""
    if folder:
        os.environ[VARIABLE] = str(Path(folder).expanduser().absolute())


def model_folder() -> Path:
    """Return the folder with the model's files, fetched now if need be."""
    folder = Path(named) if (named := os.environ.get(VARIABLE)) else _from_hub()
    for name in (NETWORK, TOKENIZER):
        if not (folder / name).is_file():
            raise UserError(f"{folder} has no {name}: set SENTENCE_MODEL to a folder with the files of {MODEL}.")
    name_folder(str(folder))  # which spares later calls and child processes the hub's slow import
    return folder


def _from_hub() -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    paths = [try_to_load_from_cache(MODEL, name) for name in (NETWORK, TOKENIZER)]
    if not all(isinstance(path, str) for path in paths):
        logger.info("Fetching the sentence model %s (23 MB), once.", MODEL)
        try:
            paths = [hf_hub_download(MODEL, name) for name in (NETWORK, TOKENIZER)]
        except Exception as error:
            raise UserError(
                f"The sentence model {MODEL} is not on this machine and could not be fetched "
                f"({one_line(error).partition('. ')[0]}): connect, or set SENTENCE_MODEL to its folder."
            ) from error
    return Path(str(paths[-1])).parent


if __name__ == "__main__":
    try:
        model_folder()
    except UserError as failure:
        sys.exit(str(failure))
