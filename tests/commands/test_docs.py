"""Runs every tfport command in the fenced blocks of the README and the docs.

A page's commands run in order in one empty folder, so each can use what an earlier one wrote. Any
other file that it names must be in FILES or in examples/. A command has to succeed, unless the page
shows its error (a next line that starts with "tfport: ") or ends it in "# refused".
"""

import re
import shlex
import shutil
from fnmatch import fnmatch
from pathlib import Path

import numpy as np
import pytest
from commands import models
from commands.shell import attempt

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
_COMMAND = re.compile(r"^ *(?:\$ )?(tfport (?:.*\\\n)*.*)\n(?=( *tfport: )?)", re.MULTILINE)
_FENCED = re.compile(r"^ *```(?:sh|bash|shell|console)\n(.*?)^ *```", re.MULTILINE | re.DOTALL)


def graph(build, *arguments, **options):
    return lambda path: path.write_bytes(build(*arguments, **options))


def text(content):
    return lambda path: path.write_text(content)


def photos(folder):
    folder.mkdir()
    for seed in range(12):
        models.write_photo(folder / f"{seed}.png", seed)


def images():
    return np.float32([models.pixels(seed, (32, 32)) for seed in range(4)]) / 255


FILES = {
    # image_tensor to detection_boxes, detection_scores, detection_classes and num_detections
    "frozen_inference_graph.pb": graph(models.detector),
    "*ssd*.pb": graph(models.detector),
    # normalized_input_image_tensor to TFLite_Detection_PostProcess, with FakeQuant nodes
    "tflite_graph.pb": graph(models.tflite_detector, True),
    # a JPEG decoder to softmax
    "*inception*.pb": graph(models.inception),
    # image, of any size, to mask
    "frozen_graph.pb": graph(models.segmenter),
    # a WAV decoder to word
    "speech.pb": graph(models.listener),
    # Mfcc [1,49,10] to labels_softmax, and its calibration data
    "DS_CNN_S.pb": graph(models.keyword_spotter),
    "features.npz": lambda path: np.savez(
        path, Mfcc=np.random.default_rng(0).normal(size=(20, 49, 10)).astype(np.float32)
    ),
    # x to after, through a PyFunc that follows the tensor before
    "blocked.pb": graph(models.blocked),
    # image [?,32,32,3] to logits and softmax: with FakeQuant nodes, and plain
    "trained.pb": graph(models.classifier, trained=True),
    "classifier.pb": graph(models.classifier),
    # image, of any size, and keep_prob to features, logits and softmax
    "*.pb": graph(models.classifier, shape=(None, None, None, 3), dropout=True),
    # the signatures serving_default (image to logits and scores) and predict
    "saved_model": models.write_saved_model,
    # image to logits and softmax
    "*.ckpt*": lambda path: models.write_checkpoint(
        path.absolute().with_name(path.name.removesuffix(".meta"))
    ),
    "photo*.jpg": models.write_photo,
    "photo*.png": models.write_photo,
    "photos": photos,
    "images": photos,
    "*.wav": models.write_sound,
    "*.npy": lambda path: np.save(path, images()),
    "*.npz": lambda path: np.savez(path, image=images()),
    "labels.txt": text("\n".join(models.LABELS)),
    "*label_map.pbtxt": text("item { id: 1 name: 'cat' } item { id: 2 name: 'dog' }"),
    "config.py": text("raise SystemExit"),
}


def commands(page):
    for block in _FENCED.findall(page.read_text("utf-8")):
        for line, error in _COMMAND.findall(block):
            yield line.replace("\\\n", " "), bool(error) or line.endswith("# refused")


def provide_files(line):
    for word in shlex.split(line, comments=True):
        path = Path(word.rpartition("=")[2])
        write = next((write for name, write in FILES.items() if fnmatch(path.name, name)), None)
        if write and not path.exists():
            assert not path.is_absolute() and ".." not in path.parts, line
            path.parent.mkdir(parents=True, exist_ok=True)
            write(path)


@pytest.mark.parametrize("page", [p for p in PAGES if any(commands(p))], ids=lambda page: page.name)
def test_every_command_works(page):
    shutil.copytree(ROOT / "examples", "examples")
    for line, is_refused in commands(page):
        provide_files(line)
        outcome = attempt(line)
        assert (outcome.code != 0) == is_refused, f"{line}\n{outcome.err}"
        assert "fault in tfport" not in outcome.err, f"{line}\n{outcome.err}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_command_is_in_a_block_that_is_not_run(page):
    blocks = re.findall(
        r"^ *```(\w*)\n(.*?)^ *```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL
    )
    found = [line for kind, block in blocks if kind != "text" for line in _COMMAND.findall(block)]
    assert len(found) == len(list(commands(page))), "mark the block as sh or console"
