"""Picks the importer for a model, or for the file that holds one."""

import json
import os
from pathlib import Path
from typing import Any

import ubjson

from rulec.core import limits
from rulec.core.errors import RulecError, listing
from rulec.core.extras import extra_module
from rulec.core.scorecard import Scorecard
from rulec.data.files import PathLike, file_errors
from rulec.importers.derived import Declared
from rulec.importers.fitted import import_fitted
from rulec.importers.imported import Imported
from rulec.importers.lightgbm import LightGbm
from rulec.importers.pmml import import_pmml
from rulec.importers.xgboost import XgBoost

# Beyond skops's own list. None of them runs code that the file chooses, and rulec checks a tree before it walks it.
_TRUSTED = ("sklearn.", "numpy.dtype", "numpy.number", "numpy.float", "numpy.int", "numpy.log", "numpy.sqrt")


def opened(model: Any, *, allow_pickle: bool) -> Any:
    """The model in a file; for PMML, XGBoost and LightGBM, the path, since importing is what reads it."""
    if not isinstance(model, str | os.PathLike):
        return model
    with file_errors(model, "read"), Path(model).open("rb") as stream:
        limits.MODEL_FILE.require(os.fstat(stream.fileno()).st_size, str(model))
        start = stream.read(200)
    if start.lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith((b"<", b"{", b"tree\n", b"tree\r")):
        return Path(model)
    if start.startswith(b"PK\x03\x04"):
        return _from_skops(model)
    suffixes = set(Path(str(model).lower()).suffixes)
    if not (allow_pickle or start.startswith(b"\x80") or {".pkl", ".pickle", ".joblib"} & suffixes):
        raise RulecError(
            f"{model} is not a model file that rulec reads: PMML, skops, pickle, joblib, XGBoost's JSON or UBJSON, "
            "or LightGBM's text."
        )
    if not allow_pickle:
        raise RulecError(
            f"{model} is a pickle, and loading one runs any code that it holds. If you trust its source, give "
            "--allow-pickle; or save the model with skops."
        )
    joblib = extra_module("joblib", "sklearn")
    try:
        return joblib.load(model)
    except Exception as error:  # A pickle can raise anything.
        raise _unloadable(model, error) from None


def _from_skops(path: PathLike) -> Any:
    skops = extra_module("skops.io", "sklearn")
    try:
        types = skops.get_untrusted_types(file=path)
        if not (foreign := [each for each in types if not each.startswith(_TRUSTED)]):
            return skops.load(path, trusted=types)
    except Exception as error:  # Anything from a bad archive to a class that has moved.
        raise _unloadable(path, error) from None
    raise RulecError(f"{path} holds {listing(foreign)}, which could run code. Load it yourself, and call from_model.")


def _unloadable(path: PathLike, error: Exception) -> RulecError:
    return RulecError(f"Cannot load {path}: {type(error).__name__}: {error}. Use the versions that saved it.")


def import_model(model: Any, target: str | None, declared: Declared) -> Imported | Scorecard:
    """`model` is what `opened` gave."""
    if not isinstance(model, Path):
        return import_fitted(model, target or "target", declared)
    with file_errors(model, "read"):
        content = model.read_bytes()
    if (start := content.lstrip(b"\xef\xbb\xbf \t\r\n")[:2]).startswith((b"{", b"t")):
        try:
            if start.startswith(b"t"):
                return import_fitted(LightGbm(content.decode("utf-8-sig"), declared), target or "target", declared)
            document = ubjson.loadb(content) if start[1:] in b"LlIiU#$" else json.loads(content)
            return import_fitted(XgBoost(document, declared), target or "target", declared)
        except RulecError:
            raise
        except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError) as error:
            advice = "Save it with the library's save_model, not as a dump."
            raise RulecError(f"{model} is no whole XGBoost or LightGBM model ({error!r:.100}). {advice}") from None
    if declared.names or declared.dummies or declared.classes or declared.categories:
        raise RulecError("A PMML file names its own inputs, categories and classes. Leave those options out.")
    return import_pmml(content, str(model), target, declared)
