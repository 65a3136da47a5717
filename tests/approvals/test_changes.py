from typing import get_args

from approvals.changes import Changes, Verb
from approvals.models import Proposal
from pages.queue.timeline import SENTENCES


def test_every_key_of_a_change_is_a_column():
    assert Changes.__optional_keys__ <= {field.attname for field in Proposal._meta.concrete_fields}


def test_every_verb_that_people_should_hear_of_has_a_sentence():
    assert set(get_args(Verb)) - SENTENCES.keys() == {"reassessed"}
