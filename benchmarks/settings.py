"""The settings that cf4cf and its peers share. It imports nothing, so every environment can load it."""

LENGTH = 10  # of a list
NEIGHBOURS = 100
SVD_FACTORS = 50
EASE_PENALTY = 250
EASE_PENALTIES = (30, 100, 300, 1000)
MOST_EASE_ITEMS = 6000  # the peers have no cap of their own, and a whole catalogue can outgrow the memory
# iALS. A positive weighs 1 + CONFIDENCE, and any other cell 1.
FACTORS, EPOCHS, CONFIDENCE, REGULARIZATION = 64, 10, 10, 30
BPR = {"epochs": 30, "learning_rate": 0.05, "regularization": 0.0025}

_IALS = {"epochs": EPOCHS, "confidence": CONFIDENCE, "regularization": REGULARIZATION}
_EASE = {"max_items": MOST_EASE_ITEMS}
# Each model as an entry of a config, by the name that the peers' scripts know it by.
ENTRIES = {
    "MostPopular": {"use": "MostPopular"},
    "ItemKNN": {"use": "ItemKNN", "params": {"neighbours": NEIGHBOURS, "shrinkage": 0}},
    "PureSVD": {"use": "PureSVD", "params": {"factors": SVD_FACTORS}},
    "BPR": {"use": "MBPRMF", "params": {"factors": 10, **BPR}},
    "iALS": {"use": "iALS", "params": {"factors": FACTORS, **_IALS}},
    "iALS-32": {"use": "iALS", "params": {"factors": 32, **_IALS}},
    "EASE": {"use": "EASE", "params": {"regularization": EASE_PENALTY, **_EASE}},
    **{f"EASE-{it}": {"use": "EASE", "params": {"regularization": it, **_EASE}} for it in EASE_PENALTIES},
}
