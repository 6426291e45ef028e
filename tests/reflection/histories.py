"""Stores with known contents, and ticks over them without Dagster."""

from lumen_pipeline.reflection.attention.thinking import focus_attention
from lumen_pipeline.reflection.audit.skeptic import audit_beliefs
from lumen_pipeline.reflection.resonator import link_resonances
from lumen_pipeline.reflection.tasks import finish_tick
from lumen_pipeline.reflection.tick import open_tick
from tests.beliefs.histories import History
from tests.synthesis.report.lives import AS_OF


def life():
    """The nightly pass has found the tea and both moves, and has missed the dogs and the invented pilot's licence."""
    history = History()
    say = history.say
    boston = say("Dana lives in Boston.", 0, topic="home")
    say("Dana moved to Denver.", 180, topic="home", against={"update": boston})
    say("Dana's flat has a balcony.", 185, topic="home")
    say("Dana pays the rent on the first of the month.", 190, topic="home")
    say("Dana joined a climbing gym in Denver.", 195, topic="sport")
    say("Dana will run a marathon.", 100, frame="plan", topic="sport")
    say("Dana is allergic to peanuts.", 10, frame="permanent", topic="food")
    say("Dana is allergic to peanuts.", 20, frame="permanent", topic="food")
    tea = say("Dana loves green tea.", 150, frame="preference", topic="food")
    say("Dana cannot stand tea.", 160, frame="preference", topic="food", against={"direct": tea})
    say("Dana bakes sourdough bread.", 170, frame="preference", topic="food")
    say("Dana has never owned a dog.", 140, topic="pets")
    say("Dana has owned two dogs for ten years.", 200, topic="pets")
    say("Sam has never owned a dog.", 201, topic="pets", subject="Sam")
    say("The weather was lovely.", 30, topic="work", statement="Dana holds a pilot's licence.")
    say("Dana works as a nurse.", 31, topic="work")
    return history


def run_tick(home, now=AS_OF, tasks=(audit_beliefs, link_resonances, focus_attention), **options):
    tick = open_tick(home, now, **options)
    for task in tasks:
        task(tick)
    finish_tick(tick)
    return tick


def statements(tick, ids):
    return [tick.beliefs[key].statement for key in ids]


def configure(home, **settings):
    home.edit_settings(lambda document: document.update(reflection=settings))
