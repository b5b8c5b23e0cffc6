"""Ways to choose which terms to keep."""

from typing import Any

import textmargin


@textmargin.hookimpl
def textmargin_selectors() -> dict[str, Any]:
    from textmargin_plugins.selectors.association import ChiSquared, InformationGain
    from textmargin_plugins.selectors.ranking import DocumentFrequency
    from textmargin_plugins.selectors.strength import TermStrength

    return {
        "df": DocumentFrequency,
        "chi2": ChiSquared,
        "ig": InformationGain,
        "term-strength": TermStrength,
    }
