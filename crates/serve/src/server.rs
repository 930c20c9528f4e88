//! Starting and stopping.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::serve::ListenerExt;
use cvcqa_engine::Model;
use tokio::net::{TcpListener, TcpSocket, lookup_host};
use tokio::sync::oneshot;
use tokio::time::sleep;

use crate::ServeOptions;
use crate::admission::Admission;
use crate::metrics::Metrics;
use crate::models::Models;
use crate::queue::Queue;
use crate::routes::router;

/// A burst of connections waits here to be answered or refused, where it would otherwise time out.
const BACKLOG: u32 = 4096;
/// Pages are read recursively, so threads get the stack that a main thread usually has.
const STACK_BYTES: usize = 8 << 20;
/// How long clients have to read their replies once the last accepted request is answered.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(5);

/// Why the server could not start, or did not stop in good order.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The host is unknown, or the port is taken or forbidden.
    #[error("cannot listen on {host}, port {port}")]
    #[non_exhaustive]
    Listen {
        /// The host as it was given.
        host: String,
        /// The port.
        port: u16,
        /// What the system said.
        source: io::Error,
    },
    /// No client could send the key in a header.
    #[error("the API key must be one or more printable ASCII characters, with no spaces")]
    InvalidKey,
    /// The model cannot answer with its settings.
    #[error(transparent)]
    Model(#[from] cvcqa_engine::Error),
    /// The system refused a thread or a signal handler.
    #[error("cannot run the server")]
    System(#[from] io::Error),
    /// A second signal came while accepted requests were being finished.
    #[error("stopped by a second signal, with {0} requests unanswered")]
    Interrupted(usize),
}

/// What all requests share.
pub(crate) struct Service {
    pub(crate) options: ServeOptions,
    pub(crate) admission: Admission,
    pub(crate) models: Models,
    pub(crate) queue: Queue,
    pub(crate) metrics: Metrics,
}

/// Serves the model until SIGINT or SIGTERM, and then finishes the requests that it has accepted.
/// `on_ready` gets the address as soon as clients can connect.
///
/// It blocks and has a Tokio runtime of its own, so it must not be called from an async task.
pub fn serve(
    model: Model,
    options: &ServeOptions,
    on_ready: impl FnOnce(SocketAddr),
) -> Result<(), Error> {
    let is_valid = |key: &String| !key.is_empty() && key.bytes().all(|it| it.is_ascii_graphic());
    if !options.api_key.as_ref().is_none_or(is_valid) {
        return Err(Error::InvalidKey);
    }
    let service = Arc::new(Service {
        options: options.clone(),
        admission: Admission::new(options),
        models: Models::new(model, options.inference)?,
        queue: Queue::new(&options.compute),
        metrics: Metrics::default(),
    });
    // Its threads only move bytes: parsing and the model run on its blocking threads.
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(2)
        .thread_stack_size(STACK_BYTES)
        .enable_all()
        .build()?;
    for _ in 0..service.queue.workers {
        let service = service.clone();
        runtime.spawn_blocking(move || service.queue.work(&service.models, &service.metrics));
    }
    let outcome = runtime.block_on(run(&service, on_ready));
    service.queue.close();
    // Whatever a worker is still computing has no client to go to.
    runtime.shutdown_background();
    outcome
}

async fn run(service: &Arc<Service>, on_ready: impl FnOnce(SocketAddr)) -> Result<(), Error> {
    let ServeOptions { host, port, .. } = &service.options;
    let listener = listen(host, *port).await.map_err(|source| Error::Listen {
        host: host.clone(),
        port: *port,
        source,
    })?;
    let mut signals = Signals::new()?;
    on_ready(listener.local_addr()?);

    let listener = listener.tap_io(|stream| {
        stream.set_nodelay(true).ok();
    });
    let (stop, stopped) = oneshot::channel::<()>();
    let server = axum::serve(listener, router(service.clone())).with_graceful_shutdown(async {
        stopped.await.ok();
    });
    let server = tokio::spawn(server.into_future());
    signals.next().await;
    drop(stop);

    // A client that never finishes its headers, or never reads its reply, must not keep us alive.
    let all_answered = async {
        while service.admission.in_flight() > 0 {
            sleep(Duration::from_millis(50)).await;
        }
        sleep(SHUTDOWN_GRACE).await;
    };
    tokio::select! {
        _ = server => Ok(()),
        () = all_answered => Ok(()),
        () = signals.next() => Err(Error::Interrupted(service.admission.in_flight())),
    }
}

async fn listen(host: &str, port: u16) -> io::Result<TcpListener> {
    // `localhost` has two addresses, and most clients try that of IPv4.
    let addresses = lookup_host((host.trim_matches(['[', ']']), port)).await?;
    let address = addresses.min_by_key(SocketAddr::is_ipv6);
    let address = address.ok_or(io::ErrorKind::AddrNotAvailable)?;
    let socket = if address.is_ipv4() {
        TcpSocket::new_v4()?
    } else {
        TcpSocket::new_v6()?
    };
    // On Unix this allows a restart on the same port. On Windows it would allow taking one in use.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

#[cfg(unix)]
struct Signals([tokio::signal::unix::Signal; 2]);

#[cfg(unix)]
impl Signals {
    fn new() -> io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Self([
            signal(SignalKind::interrupt())?,
            signal(SignalKind::terminate())?,
        ]))
    }

    async fn next(&mut self) {
        let [interrupt, terminate] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    }
}

#[cfg(windows)]
struct Signals(tokio::signal::windows::CtrlC);

#[cfg(windows)]
impl Signals {
    fn new() -> io::Result<Self> {
        tokio::signal::windows::ctrl_c().map(Self)
    }

    async fn next(&mut self) {
        self.0.recv().await;
    }
}
