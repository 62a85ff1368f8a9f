//! A web page and Prometheus figures for a running node.
