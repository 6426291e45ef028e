"""What the memory does between conversations: goals, questions, attention, audits, research and tuning.

Reflection runs in ticks. It reads the published store, and nothing that it writes is evidence. `tasks` lists its tasks.
"""
