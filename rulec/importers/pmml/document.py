"""Opens a PMML file, and picks the reader for its model."""

import re
from functools import partial
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from rulec.core.errors import RulecError
from rulec.importers.derived import Declared
from rulec.importers.imported import Imported, warn_if_newer
from rulec.importers.pmml.context import ModelContext, classes_in, method_of, segments_of
from rulec.importers.pmml.ensembles import import_ensemble
from rulec.importers.pmml.fields import Fields
from rulec.importers.pmml.lists import import_list
from rulec.importers.pmml.points import class_output, gives_only_reasons, import_banded, import_chained
from rulec.importers.pmml.regressors import import_regressor
from rulec.importers.pmml.values import unsupported

_TESTED_VERSION = (4, 4)
_NOT_MODELS = ("Header", "DataDictionary", "TransformationDictionary", "MiningBuildTask", "Extension")


def import_pmml(content: bytes, name: str, target: str | None, declared: Declared) -> Imported:
    try:
        root = fromstring(content)
    except DefusedXmlException:
        raise RulecError(f"{name} declares XML entities, which are never expanded. Remove its DOCTYPE.") from None
    except (ParseError, ValueError, LookupError) as error:
        raise RulecError(f"{name} is not well-formed XML: {error}. Export it again.") from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    model = next((each for each in root if each.tag not in _NOT_MODELS), None)
    if root.tag == "definitions":
        raise RulecError(
            f"{name} is DMN, which rulec writes but does not read. Open the .rules file that it came from, or save "
            "its decision table as .xlsx or .csv and import that."
        )
    if root.tag != "PMML" or model is None:
        raise RulecError(f"{name} holds no PMML model. Check that it is the right file.")
    warn_if_newer("PMML", [int(each) for each in re.findall(r"\d{1,9}", root.get("version", ""))], _TESTED_VERSION)
    if model.tag not in ("TreeModel", "RuleSetModel", "MiningModel", "Scorecard"):
        advice = "Export a tree, a rule set, a scorecard, a forest or a boosted model."
        raise unsupported(f"the {model.tag} of {name}", advice)
    if (function := model.get("functionName")) not in ("classification", "regression"):
        raise RulecError(f"The {model.tag} of {name} is for {function}. Rules predict a class or a number.")
    try:
        return _imported(root, model, target, declared)
    except RulecError:
        raise
    except RecursionError:
        raise RulecError(f"{name} nests its models or functions too deeply, or in a circle. Export it again.") from None
    except (LookupError, ValueError, TypeError, ArithmeticError, StopIteration, AssertionError, RuntimeError) as error:
        raise RulecError(f"{name} is not valid PMML: a part is absent or has a wrong value ({error!r}).") from None


def _imported(root: Element, model: Element, target: str | None, declared: Declared) -> Imported:
    fields = Fields(root, model)
    reader = partial(ModelContext, fields, target, declared)
    if model.tag == "Scorecard" and (answer := class_output(model)) is not None:
        return import_banded(root, model, answer, fields, reader)
    if model.tag == "Scorecard" or model.get("functionName") == "regression":
        return import_regressor(root, model, fields, reader)
    if model.tag != "MiningModel":
        return import_list(model, reader([(model, fields)], classes_in(model)))
    if method_of(model) == "modelChain":
        segments = [each for each in segments_of(model, fields) if not gives_only_reasons(each.model)]
        if [each.model.tag for each in segments] == ["Scorecard", "RuleSetModel"]:
            return import_chained(segments[0], segments[1], fields, reader)
    return import_ensemble(root, model, fields, reader)
