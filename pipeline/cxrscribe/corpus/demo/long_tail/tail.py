"""The rare findings and devices, commonest first, in model-written sentences.

Each has enough sentences for none to occur six times in 1,200 training studies.
"""

from dataclasses import dataclass

from cxrscribe.corpus.demo.phrases import Topic


@dataclass(frozen=True)
class Rare:
    sentences: tuple[str, ...]
    topic: Topic = Topic.DEVICES


def _rare(text: str, topic: Topic = Topic.DEVICES) -> Rare:
    return Rare(tuple(f"{sentence.strip()}." for sentence in text.split(".")[:-1]), topic)


TAIL = {
    "jewelry": _rare(
        """The patient wears a necklace. Jewelry was left on. A necklace with a pendant is in the way.
        Metal jewelry hangs from a chain. Artifact from a necklace.
        A locket and other jewelry are worn. The necklace could not be taken off. Overlying jewelry.
        A chain necklace dangles in front."""
    ),
    "bullet_fragment": _rare(
        """Retained bullet. Shrapnel is scattered on the right. A bullet is lodged from a gunshot.
        Several ballistic fragments. Pieces of shrapnel are embedded. A projectile has shattered.
        Metallic fragments from a shooting. Old war shrapnel."""
    ),
    "cholelithiasis": _rare(
        """Gallstones. Cholelithiasis is an incidental discovery. Faceted gallstones fill the gallbladder.
        A cluster of gallstones. Note is made of cholelithiasis. Several laminated gallstones.
        The gallbladder holds gallstones."""
    ),
    "pacemaker": _rare(
        """A pacemaker is implanted. Pacer for bradycardia. The patient has a permanent pacemaker.
        A pulse generator sits in its pocket. Single-chamber pacing system.
        Battery-powered pacing device."""
    ),
    "contrast_material": _rare(
        """Residual barium. Oral contrast fills the stomach. Swallowed barium has pooled.
        Contrast material is retained after a meal. Leftover oral contrast."""
    ),
    "breast_implant": _rare(
        """Breast implants. Silicone breast augmentation. Cosmetic breast augmentation.
        The patient has saline breast implants. Breast prostheses on both sides."""
    ),
    "surgical_clip": _rare(
        """Surgical clips. A row of staples. Titanium clips were left by the surgeon.
        Staples close the incision. Hemostatic clips are grouped together."""
    ),
    "nasogastric_tube": _rare(
        """A nasogastric tube reaches the stomach. Nasogastric decompression.
        A Ryles tube has been passed. A Levin tube is on suction."""
    ),
    "goiter": _rare(
        "Large goiter. The thyroid forms a goiter. A bulky goiter fills the neck. Multinodular goiter.",
        Topic.MEDIASTINUM,
    ),
    "monitoring_lead": _rare(
        """Telemetry leads are attached. Electrodes are stuck to the skin. Monitor leads trail across.
        Three adhesive electrodes."""
    ),
    "hiatal_hernia": _rare(
        """Hiatal hernia. The stomach slides up as a hiatus hernia. A gas-filled hiatal hernia.
        Sliding hiatus hernia.""",
        Topic.MEDIASTINUM,
    ),
    "venous_port": _rare(
        "A port is implanted for chemotherapy. Mediport reservoir. An infusion port is accessed."
    ),
    "bowel_dilatation": _rare(
        "Ileus. The gas pattern is that of bowel obstruction. Postprandial ileus is marked."
    ),
    "tracheostomy_tube": _rare(
        """Long-term tracheostomy. The patient breathes through a tracheostomy.
        A cuffed tracheostomy tube."""
    ),
    "neurostimulator": _rare(
        """A neurostimulator is implanted. Stimulator for pain control.
        The patient has a nerve stimulator."""
    ),
    "prosthetic_valve": _rare("Mechanical valve prosthesis. Bileaflet prosthetic valve. Valve replacement."),
    "orthopedic_hardware": _rare("Rods and screws. Orthopedic hardware. Paired steel rods.", Topic.BONES),
    "vena_cava_filter": _rare(
        """A vena cava filter is deployed. Retrievable vena cava filter.
        A vena cava filter guards against clots."""
    ),
    "pneumoperitoneum": _rare(
        "Pneumoperitoneum. Free intraperitoneal air. Free gas has escaped into the abdomen."
    ),
    "ventriculoperitoneal_shunt": _rare(
        "VP shunt. Shunt tubing runs down from the head. A shunt for hydrocephalus."
    ),
    "embolization_coil": _rare(
        "Embolization coils. A nest of platinum coils. Coils are packed in the spleen."
    ),
    "gastrostomy_tube": _rare(
        "Gastrostomy for nutrition. The patient is fed by gastrostomy. A G tube with its balloon."
    ),
    "stent": _rare("A mesh stent is deployed. Self-expanding stent. Nitinol stent."),
    "loop_recorder": _rare(
        "Loop recorder. A loop recorder lies under the skin. An insertable loop recorder."
    ),
    "vertebroplasty": _rare(
        "Cement from kyphoplasty. Vertebroplasty cement. Two levels of vertebroplasty.", Topic.BONES
    ),
    "ventricular_assist_device": _rare(
        "A HeartMate is implanted. LVAD as a bridge to transplant. The patient is supported by an LVAD."
    ),
    "subcutaneous_emphysema": _rare(
        "Subcutaneous gas. Subcutaneous air tracks along the flank. Streaks of subcutaneous gas."
    ),
    "colonic_interposition": _rare("Chilaiditi sign. Colonic interposition. The Chilaiditi variant."),
    "surgical_drain": _rare("A surgical drain with its bulb. Jackson-Pratt drain. A drain leaves the wound."),
    "aortic_aneurysm": _rare(
        "Saccular aneurysm. A large aneurysm bulges. An aneurysm needs urgent referral.", Topic.MEDIASTINUM
    ),
}
