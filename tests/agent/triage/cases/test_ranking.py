from hypothesis import given
from hypothesis import strategies as st

from agent.triage.cases.ranking import in_turns


def order(doubtful, novel, audits, already_asked=0):
    return "".join(in_turns(iter("d" * doubtful), iter("n" * novel), iter("a" * audits), already_asked))


def test_a_kind_that_has_run_out_is_passed_over():
    assert order(18, 1, 4) == "ddddddddna" + "dddddddda" + "dda" + "a"


def test_the_turns_go_on_from_the_questions_already_asked():
    assert order(10, 1, 1, already_asked=17) == "dna" + "ddddddddd"


@given(*[st.integers(0, 30)] * 4)
def test_each_question_is_asked_once_and_each_kind_in_its_order(doubtful, novel, audits, already_asked):
    kinds = [range(doubtful), range(100, 100 + novel), range(200, 200 + audits)]
    asked = list(in_turns(*map(iter, kinds), already_asked))
    assert sorted(asked, key=lambda question: question // 100) == [question for kind in kinds for question in kind]
