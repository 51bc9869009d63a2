from cxrscribe.evaluation.tables.document import Remarks, Table, latex, markdown, terminal

BLOCKS = [Table(["System", "Score"], [["a|b_c <i>\n[x](y)", "0.100"]]), Remarks(["50% & \\input{z}\x1b[2J"])]


def test_text_stays_text_in_markdown():
    page = markdown("T", BLOCKS)
    assert r"| a\|b\_c \<i\> [x\](y) | 0.100 " in page
    assert r"- 50% \& \\input{z} [2J" in page


def test_text_stays_text_in_latex():
    page = latex("T", BLOCKS)
    assert r"a\textbar{}b\_c \textless{}i\textgreater{} {[}x{]}(y) & 0.100 \\" in page
    assert r"\item 50\% \& \textbackslash{}input\{z\}" in page


def test_the_terminal_gets_no_control_codes():
    text = terminal(BLOCKS)
    assert text.splitlines()[2].split()[-1] == "0.100"
    assert "\x1b" not in text


def test_a_table_too_wide_either_way_is_cut_into_parts(monkeypatch):
    monkeypatch.setenv("COLUMNS", "40")
    rows = [[f"system {row}", *(f"cell {row}{column}" for column in range(6))] for row in range(6)]
    parts = terminal([Table(["System", *"abcdef"], rows)]).split("\n\n")
    assert max(len(line) for part in parts for line in part.splitlines()) <= 40
    assert [part.splitlines()[-1].split("  ")[0] for part in parts] == ["system 5"] * 2
    assert all("".join(parts).count(cell) == 1 for row in rows for cell in row[1:])
