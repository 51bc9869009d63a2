"""Status words, which say how a structure looks. `patterns.tsv` gives the concept for each structure."""

import re

_WORDINGS = {
    "top_normal": (
        r"(?:(?:at|within|near|in) )?(?:the )?(?:upper|top|high) (?:(?:limits?|range) )?(?:of )?normal"
        r"|(?:at )?(?:the )?upper limits?|borderline normal"
    ),
    "borderline": r"borderline(?! (?:\w+ )?(?:enlarg|cardiomeg|low|hyper))",
    "enlarged": (
        r"enlarged|enlargement|enlarging|large|increased in size|larger|big|bigger|bulky"
        r"|globular|hypertrophy"
    ),
    "normal": (
        r"(?:within )?(?:the )?(?:limits of |low )?normal(?: limits?| range)?|unremarkable|intact"
        r"|negative(?! for)|no abnormality detected|ok|maintained|preserved|nonenlarged"
        r"|age appropriate|within limits"
    ),
    "inflated": r"(?:(?:well|normally|adequately|fully) )?(?:expanded|inflated|aerated)",
    "clear": r"clear(?! (?:\w+ly )?(?:of|air ?space)\b)",
    "sharp": r"sharp",
    "midline": r"midline",
    "prominent": r"prominent|prominence|fullness",
    "increased": r"increased?|accentuated|accentuation|coarse|coarsened|coarsening",
    "low": r"low|lower(?= lung volume)|(?<=volumes are )lower|decreased|diminished|reduced|small",
    "widened": r"widened|widening|wide",
    "dilated": r"dilated|dilatation|dilation|ectatic|ectasia|distended|distention",
    "engorged": r"engorged|engorgement|congested|plethoric|plethora|indistinct|indistinctness",
    "tortuous": r"tortuous|tortuosity|unfolded|unfolding|uncoiled|uncoiling|elongated|elongation",
    "calcified": r"calcified|calcifications?|calcific",
    "elevated": r"elevated|elevation|raised|high riding",
    "flattened": r"flattened|flattening|flat",
    "thickened": r"thickened|thickening",
    "narrowed": r"narrowed|narrowing",
    "shifted": r"shift|shifted|deviated|deviation|deviating",
    "abnormal": r"abnormal(?:ity|ities)?|findings?|disease|process(?:es)?|pathology|injury",
}
STATUS = re.compile(rf"\b(?:{'|'.join(f'(?P<{name}>{words})' for name, words in _WORDINGS.items())})\b")
