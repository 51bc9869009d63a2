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


def test_the_terminal_gets_a_column_per_system_and_no_control_codes():
    text = terminal(BLOCKS)
    assert text.splitlines()[2].split() == ["Score", "0.100"]
    assert "\x1b" not in text
