import pandas as pd
import pytest

from cxrscribe.knowledge.labels import chexpert_labels, iu_findings, mesh_findings, unused_codes
from tests.knowledge.reading import statements


def test_chexpert_labels_take_the_strongest_mention():
    text = "Heart size is normal. No right effusion. Left effusion. Possible PNA. No PTX. NG tube in place."
    assert chexpert_labels(statements(text)) == {
        "Cardiomegaly": "absent",
        "Pneumonia": "uncertain",
        "Pneumothorax": "absent",
        "Pleural Effusion": "present",
        "Support Devices": "present",
    }


def test_no_finding_allows_devices():
    labels = chexpert_labels(statements("Pacemaker. No edema."))
    assert labels == {"Edema": "absent", "Support Devices": "present", "No Finding": "present"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Opacity may be atelectasis. No effusion.", {"opacity", "atelectasis"}),
        ("COPD and thoracic osteophytes.", {"hyperinflation", "degenerative"}),
        ("Subcutaneous emphysema. Tortuous trachea. Pericardial effusion.", set()),
    ],
)
def test_iu_findings(text, expected):
    assert iu_findings(statements(text)) == expected


def test_mesh_findings():
    codes = [
        "Cardiac Shadow/enlarged/mild",
        "Lung/hypoinflation",
        "Calcified Granuloma/lung",
        "Aorta/tortuous",
    ]
    assert mesh_findings(codes) == {"cardiomegaly", "low volume", "granuloma", "aorta"}
    assert mesh_findings(["Subcutaneous Emphysema/neck", "Trachea/tortuous", "Mastectomy", "normal"]) == set()


def test_label_names_among_the_codes_are_read_or_named():
    names = ["Effusion", "Edema, Atelectasis, Gremlins", "Pleural_Thickening", "No Finding", "Gremlins"]
    assert mesh_findings(names) == {"effusion", "edema", "atelectasis"}
    assert unused_codes(names) == {"Gremlins": 2, "Pleural_Thickening": 1}
    assert unused_codes(["Pneumothorax/left", "Hernia, Hiatal", "Gremlins/left"]) == {"Gremlins": 1}


def test_ius_own_codes_raise_no_remark(shared):
    assert not unused_codes(
        pd.read_csv(shared / "iu-xray/indiana_reports.csv")["MeSH"].str.split(";").explode()
    )
