//! `serve`, on loopback. Its answers are held to those of `predict`.

mod browser;
mod clients;
mod formats;
mod limits;
mod server;
