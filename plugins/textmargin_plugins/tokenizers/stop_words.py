"""English function words. Longer lists also drop words such as "interest", which name topics."""

_DETERMINERS = """a an the this that these those each every either neither some any no all both
    another other such many much more most few less least several"""
_PRONOUNS = """i me my mine myself we us our ours ourselves you your yours yourself yourselves he
    him his himself she her hers herself it its itself they them their theirs themselves who whom
    whose which what whoever whatever whichever someone somebody something anyone anybody anything
    everyone everybody everything nobody nothing none"""
_PREPOSITIONS = """about above across after against along among amongst around as at before behind
    below beneath beside besides between beyond by despite down during except for from in inside
    into of off on onto out outside over per since through throughout till to toward towards under
    until up upon via with within without"""
_CONJUNCTIONS = """and or but nor so yet if because although though unless whereas whether while
    than when whenever where wherever whereby why how however therefore thus hence moreover"""
_AUXILIARIES = """am is are was were be been being have has had having do does did doing will would
    shall should can cannot could may might must ought"""
_PARTICLES = "not also too very only just then there here again ever never still even else"
# What splitting at an apostrophe leaves of contractions.
_FRAGMENTS = """s t d ll m re ve don doesn didn isn aren wasn weren hasn haven hadn wouldn shouldn
    couldn"""

STOP_WORDS = frozenset(
    f"{_DETERMINERS} {_PRONOUNS} {_PREPOSITIONS} {_CONJUNCTIONS} {_AUXILIARIES} {_PARTICLES} "
    f"{_FRAGMENTS}".split()
)
