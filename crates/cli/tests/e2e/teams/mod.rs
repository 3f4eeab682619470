//! Teams, their lanes, and the MCP tools through which agents ask each other.

mod asks;
mod config;
mod crashes;
mod mcp_tools;
mod pool;
mod real_agents;
