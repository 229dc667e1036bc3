"""A verdict as JUnit XML, with one test case for each rule."""

import re
from xml.etree import ElementTree

from sidecar.evaluation.gate.verdict import Verdict

NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def draw(verdict: Verdict, details: str) -> str:
    """`details` go with the rule that decided the verdict, since that is the text a CI server shows."""
    name = f"relevance.{verdict.comparison.candidates[0].name}"
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", name=name, tests=str(len(verdict.checks)), errors="0")
    decisive = verdict.decisive
    for check in verdict.checks:
        case = ElementTree.SubElement(suite, "testcase", classname=name, name=check.rule)
        if check.outcome == "pass":
            note = ElementTree.SubElement(case, "system-out")
        elif check.outcome == "inconclusive" and verdict.inconclusive_passes:
            note = ElementTree.SubElement(case, "skipped", message=f"inconclusive: {check.finding}")
        else:
            note = ElementTree.SubElement(case, "failure", type=check.outcome, message=check.finding)
        note.text = details if check is decisive else check.finding
    suite.set("failures", str(len(suite.findall("*/failure"))))
    suite.set("skipped", str(len(suite.findall("*/skipped"))))
    return _text(root)


def draw_error(headline: str, cause: str) -> str:
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", name="relevance", tests="1", errors="1", failures="0")
    case = ElementTree.SubElement(suite, "testcase", classname="relevance", name=headline)
    ElementTree.SubElement(case, "error", message=cause)
    return _text(root)


def _text(root: ElementTree.Element) -> str:
    ElementTree.indent(root)
    return NOT_XML.sub("\ufffd", ElementTree.tostring(root, "unicode", xml_declaration=True)) + "\n"
