from cxrscribe.generators.kclva.beam_search import forbidden
from cxrscribe.generators.kclva.captions import Phrasebook, repeat_shares, runs_of
from cxrscribe.generators.kclva.vocabulary import END, START, STOP, UNKNOWN

A, B, C, D = range(10, 14)


def test_only_runs_of_whole_training_sentences_may_be_written():
    followers = Phrasebook(
        runs_of([[START, A, B, C, STOP, B, D, STOP, END], [START, D, UNKNOWN, STOP, END]], 3)
    )
    assert sorted(followers([])) == [END, A, B]
    assert (followers([A, B]), followers([B]), followers([A, B, C])) == ([C], [D], [STOP])
    assert followers([D]) == []


def test_a_word_that_reports_seldom_repeat_is_written_once():
    assert repeat_shares([[A, B, A], [A, B, A], [A, C]], D + 1)[A:] == [0.5, 0, 0, 0]
    assert {A, B, C} & set(forbidden([A, B, STOP], 0, {B, C})) == {B}
