"""What must hold of entities, their names and the claims attached to them."""

from lumen_pipeline.claims.expectations import CLAIM
from lumen_pipeline.core.rows.entities import Attachment, Entity
from lumen_pipeline.store.expectations import Suite

ENTITY = (Entity, "entity_id")

ENTITIES = Suite(Entity, ("entity_id",))
# Names have no suite: a failure is logged with the row's key, which would be the user's text.
ATTACHMENTS = Suite(Attachment, ("claim_id",), references={"claim_id": CLAIM, "entity_id": ENTITY})
