"""Any request, in any words. Importing this loads LangChain, which only model workers do."""

from agents.supervisor.conversing import converse, warm_up

__all__ = ["converse", "warm_up"]
