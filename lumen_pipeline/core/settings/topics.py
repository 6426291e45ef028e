"""The `[topics]` section."""

from pydantic import Field

from lumen_pipeline.core.settings.section import Section, Share


class TopicSettings(Section):
    tag_similarity: Share = Field(default=0.4, description="How close a new summary must be to a topic to join it.")
    centroid_weight: Share = Field(default=0.15, description="How far each tagged summary moves its topic's centroid.")
    merge_similarity: Share = Field(default=0.82, description="Topics whose centroids are this close become one.")
    discovery_batch: int = Field(
        default=15, ge=1, description="How many new summaries that fit no topic make tagging give way to discovery."
    )
