"""Build the search index that is published with the store."""

from lumen_pipeline.claims.neighbours import without_subject
from lumen_pipeline.models.embedder import Embedder
from lumen_pipeline.query.recall.building import build_index
from lumen_pipeline.store.publish import StoreContents


def search_parts(contents: StoreContents, embedder: Embedder) -> dict[str, bytes]:
    if not contents.messages:
        return {}
    verified = {row.claim_id for row in contents.verifications if row.verdict == "verified"}
    # These are the texts by which claims found their neighbours, so their vectors are paid for.
    claims = {claim: without_subject(claim) for claim in contents.claims if claim.claim_id in verified}
    return build_index(contents.messages, claims, contents.user, embedder).to_parts()
