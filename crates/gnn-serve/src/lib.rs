//! Serves a saved recommender over HTTP.
