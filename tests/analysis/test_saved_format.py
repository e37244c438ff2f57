"""The file format: its versions, its validation, and the separation of damage from internal errors."""

import hashlib
import json
import random
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import get_args

import msgspec
import numpy as np
import pytest

from helpers.synthetic_data import EVERY_METHOD, as_table, blobs, method_name, run
from sargent.analysis.export import export_result
from sargent.analysis.persistence import files
from sargent.analysis.persistence.container import FORMAT_VERSION
from sargent.analysis.persistence.records import ArraySpec, DecodeError
from sargent.analysis.persistence.schema.features import ScalerRecord
from sargent.analysis.review import Review
from sargent.analysis.saving import open_analysis, save_analysis
from sargent.diagnostics import Action, Diagnostic
from sargent.errors import InputError

REVIEW = Review(0.9, {3: "confirmed", 40: "dismissed"}, {1: "Wet"})
SAVED_FILES = sorted((Path(__file__).parents[1] / "saved").glob("*.sargent"))


def save_example(path, **choices):
    samples = blobs()[0]
    samples[8, 1] = np.nan
    table = as_table(samples, site=[f"s{index}" for index in range(len(samples))])
    save_analysis(path, run(table, 3, plan={"missing": "impute"}, **choices), REVIEW)
    return path


@pytest.fixture
def saved_path(tmp_path):
    return save_example(tmp_path / "a.sargent")


def read_members(path):
    with zipfile.ZipFile(path) as archive:
        header, entries = (json.loads(archive.read(name)) for name in ("sargent.json", "objects.json"))
        return header, entries, archive.read("arrays.bin")


def write_members(path, header, entries, buffer, *, update_checksum=True):
    objects = json.dumps(entries, separators=(",", ":")).encode()
    if update_checksum:
        header = header | {"sha256": hashlib.sha256(objects + buffer).hexdigest()}
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("sargent.json", json.dumps(header))
        archive.writestr("objects.json", objects)
        archive.writestr("arrays.bin", buffer)
    return path


@pytest.mark.parametrize("path", SAVED_FILES, ids=lambda path: path.stem)
def test_files_of_every_format_open_and_save_again(path, tmp_path):
    expected = json.loads(path.with_name(path.stem.split("-")[0] + ".json").read_text())[path.stem]
    save_analysis(tmp_path / "copy.sargent", *open_analysis(path)[:2])
    assert read_members(tmp_path / "copy.sargent")[0]["format"] == FORMAT_VERSION
    for result, review, notes in map(open_analysis, (path, tmp_path / "copy.sargent")):
        assert (review, notes) == (Review(1.2, {5: "dismissed"}, {0: "First"}), [])
        assert len(result.steps) == expected["steps"]
        assert "".join(str(label + 1) for label in result.labels) == expected["clusters"]
        assert result.outlier_score[:5] == pytest.approx(expected["scores"])


def test_every_format_has_saved_files():
    formats = {path.stem.split("-")[0] for path in SAVED_FILES}
    assert formats == {f"format{version}" for version in range(1, FORMAT_VERSION + 1)}


def test_tags_are_unique_and_every_array_field_has_a_spec():
    record_types = files.get_record_types()
    assert len({cls.__struct_config__.tag for cls in record_types}) == len(record_types)
    for field in (field for cls in record_types for field in msgspec.structs.fields(cls)):
        if "ndarray" in str(field.type):
            assert isinstance(get_args(field.type)[-1], ArraySpec), field.name


def test_diagnostics_are_stored_with_all_their_fields(saved_path):
    result = open_analysis(saved_path)[0]
    expected = Diagnostic("a-code", "warning", "Text.", {"count": np.int64(3), "names": ["x"]}, Action("fix", "Fix"))
    save_analysis(saved_path, replace(result, fit=replace(result.fit, diagnostics=(expected,))), REVIEW)
    assert vars(open_analysis(saved_path)[0].diagnostics[-1]) == vars(expected)
    stored = read_members(saved_path)[1][-1]["preprocessing_diagnostics"]
    assert stored and [item["code"] for item in stored] == [item.code for item in result.features.diagnostics]


def test_shared_objects_stay_shared_and_the_bytes_are_reproducible(saved_path, tmp_path):
    result, review, _ = open_analysis(saved_path)
    assert result.steps[-1].model is result.model
    assert result.steps[0].model.distance is result.model.distance
    save_analysis(tmp_path / "copy.sargent", result, review)
    assert (tmp_path / "copy.sargent").read_bytes() == saved_path.read_bytes()


@pytest.mark.parametrize("error_type", [TypeError, ValueError, KeyError, AttributeError, RuntimeError])
def test_an_internal_error_is_not_reported_as_damage(saved_path, error_type, monkeypatch):
    def raise_error(self):
        raise error_type("internal")

    monkeypatch.setattr(ScalerRecord, "to_object", raise_error)
    for path in (saved_path, SAVED_FILES[0]):
        with pytest.raises(error_type, match="internal") as raised:
            open_analysis(path)
        assert raised.type is error_type


def test_an_analysis_that_could_not_reopen_is_not_written(saved_path):
    result, original_bytes = open_analysis(saved_path)[0], saved_path.read_bytes()
    inconsistent = replace(result, fit=replace(result.fit, centers=result.centers[:, :2]))
    with pytest.raises(DecodeError, match=r"fit\.centers"):
        save_analysis(saved_path, inconsistent, REVIEW)
    assert saved_path.read_bytes() == original_bytes


def test_newer_edited_and_foreign_files_are_rejected(saved_path):
    header, entries, buffer = read_members(saved_path)
    assert open_analysis(write_members(saved_path, header, entries, buffer))[1] == REVIEW
    with pytest.raises(InputError, match="newer version"):
        open_analysis(write_members(saved_path, header | {"format": FORMAT_VERSION + 1}, entries, buffer))
    with pytest.raises(InputError, match="damaged"):
        open_analysis(write_members(saved_path, header, entries, buffer[::-1], update_checksum=False))
    entries[-1]["type"] = "pathlib.Path"
    with pytest.raises(InputError, match="damaged"):
        open_analysis(write_members(saved_path, header, entries, buffer))
    with pytest.raises(InputError, match="not a saved Sargent analysis"):
        open_analysis(__file__)
    with pytest.raises(InputError, match="no saved analysis"):
        open_analysis(saved_path.with_name("absent.sargent"))


def test_corrupt_bytes_are_rejected_or_harmless(saved_path):
    rng, original_bytes, labels = (random.Random(0), saved_path.read_bytes(), open_analysis(saved_path)[0].labels)
    rejected_count = 0
    for _ in range(400):
        data = bytearray(original_bytes)
        # The zip's own headers are at the two ends.
        index = rng.choice([rng.randrange(len(data)), rng.randrange(200), -1 - rng.randrange(200)])
        data[index] ^= 1 << rng.randrange(8)
        saved_path.write_bytes(data[: rng.choice([None, None, None, rng.randrange(len(data))])])
        try:
            assert np.array_equal(open_analysis(saved_path)[0].labels, labels)
        except InputError:
            rejected_count += 1
    assert rejected_count > 250


def mutate_entry(entries, rng):
    entry = rng.choice(entries)
    if entry["type"] == "array":
        shape = entry["shape"]
        entry["shape"] = rng.choice([shape[::-1], [int(np.prod(shape))], [*shape, 1], [1, *shape], [2**30] * 3])
        return
    fields, reference = entry.get("fields", entry), rng.randrange(len(entries))
    name = rng.choice(list(fields))
    invalid_values = [None, -1, 0, 10**30, "", "x", [], [[]], {"float": "nan"}, "nan", {"map": []}, {}, True]
    reference = {"ref": reference} if "fields" in entry else reference
    fields[name] = rng.choice(invalid_values) if rng.random() < 0.6 else reference
    if rng.random() < 0.1:
        del fields[name]


def count_rejected_mutations(path, directory, trial_count=120):
    rng, rejected_count = random.Random(0), 0
    for _ in range(trial_count):
        header, entries, buffer = read_members(path)
        mutate_entry(entries, rng)
        try:
            result, review, _ = open_analysis(write_members(directory / "copy.sargent", header, entries, buffer))
            export_result(result, review, directory / "out.csv")
            for step in result.steps:
                assert len(result.get_label_mapping(step)) == len(step.model.centers)
        except InputError:
            rejected_count += 1
    return rejected_count


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("choices", [EVERY_METHOD[2], EVERY_METHOD[4], EVERY_METHOD[-1]], ids=method_name)
def test_invalid_entries_with_a_valid_checksum_are_rejected_or_open(choices, tmp_path):
    assert count_rejected_mutations(save_example(tmp_path / "a.sargent", **choices), tmp_path) > 60


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_invalid_format_1_entries_are_rejected_or_open(tmp_path):
    assert count_rejected_mutations(SAVED_FILES[0], tmp_path) > 60
