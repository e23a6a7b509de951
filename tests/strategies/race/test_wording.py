from midas.prompt.template import Prompt
from midas.strategies.race.wording import edited, statements, with_rules

SEED = Prompt(template="Summarise the ticket.\n\nTicket: {input}")


def test_rules_come_before_the_input_and_replace_earlier_ones():
    old = with_rules(SEED, '1. Start with "Subject:".')
    new = with_rules(old, '1. Start with "Re:".\n2. Be brief.')
    assert new.template == (
        'Summarise the ticket.\n\nHouse rules:\n1. Start with "Re:".\n2. Be brief.\n\n'
        "Ticket: {input}"
    )


def test_a_rule_that_quotes_a_placeholder_stays_text():
    (message,) = with_rules(SEED, "1. Keep {input} as it is.").messages("SECRET", "", [])
    assert message["content"].count("SECRET") == 1


def test_statements_leave_out_headings_numbers_and_placeholders():
    ruled = with_rules(SEED, "1. Be brief. Be kind.")
    assert statements(ruled.template) == ("Summarise the ticket.", "Be brief.", "Be kind.")


def test_an_edit_removes_whole_lines_and_adds_to_the_instruction():
    ruled = with_rules(SEED, "1. Be brief.\n2. Be kind.")
    assert edited(ruled, ["Name the site."], ["Be brief."]).template == (
        "Summarise the ticket. Name the site.\n\nHouse rules:\n2. Be kind.\n\nTicket: {input}"
    )
