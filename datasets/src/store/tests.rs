//! Downloads, against a server on the loopback address.

mod layout;
mod published;
mod resources;

use std::{
    fs,
    io::{BufRead, BufReader, Read, Write},
    net::TcpListener,
    path::Path,
    thread,
    time::{Duration, Instant},
};

use cvcqa_data::Split;
use flate2::{Compression, write::GzEncoder};
use tar::{EntryType, Header};
use tempfile::TempDir;

use super::*;
use crate::{catalogue::RemoteFile, download::sha256};

const BODY: &[u8] = br#"{"passage":"p","question":"q","options":["a","b"],"answer":0}"#;
const ARTICLE: &[u8] =
    br#"{"article":"p","questions":["q"],"options":[["a","b"]],"answers":["B"]}"#;

enum Reply {
    Whole(Vec<u8>),
    Truncated,
    Stalled,
    /// This status line, and any headers after it.
    Status(&'static str),
}

/// A store whose mirror gives these replies in turn, and then refuses connections.
/// It makes one attempt at each download.
fn store_with_server(replies: Vec<Reply>) -> (Store, TempDir) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let cache = tempfile::tempdir().unwrap();
    let store = Store {
        data_folder: None,
        cache_folder: Some(cache.path().to_owned()),
        mirror: Some(format!("http://{}/", listener.local_addr().unwrap())),
        wordnet_folders: Vec::new(),
        downloader: Downloader {
            attempts: 1,
            backoff: Duration::from_millis(10),
            ..Downloader::default()
        },
    };
    thread::spawn(move || {
        for reply in replies {
            let (mut stream, _) = listener.accept().unwrap();
            let lines = BufReader::new(&stream).lines().map(Result::unwrap);
            let request: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            assert!(request[0].starts_with("GET /quiz/"), "{request:?}");
            let (status, length, body) = match &reply {
                Reply::Whole(body) => ("200 OK", body.len(), &body[..]),
                Reply::Truncated | Reply::Stalled => ("200 OK", BODY.len(), &BODY[..10]),
                Reply::Status(status) => (*status, 0, &[][..]),
            };
            write!(
                stream,
                "HTTP/1.1 {status}\r\nContent-Length: {length}\r\n\r\n"
            )
            .unwrap();
            stream.write_all(body).unwrap();
            if matches!(reply, Reply::Stalled) {
                // Returns when the client hangs up.
                let _ = stream.read(&mut [0]);
            }
        }
    });
    (store, cache)
}

fn remote(name: &'static str, body: &[u8]) -> RemoteFile {
    RemoteFile {
        base_url: "",
        name,
        bytes: body.len() as u64,
        sha256: sha256(body).leak(),
    }
}

fn entry(packaging: Packaging) -> &'static Entry {
    let release = Box::leak(Box::new(Release {
        folder: "quiz",
        packaging,
    }));
    Box::leak(Box::new(Entry::for_test(
        "quiz",
        Source::Published { release, part: "" },
    )))
}

fn two_files() -> &'static Entry {
    entry(Packaging::Files(
        vec![remote("train.jsonl", BODY), remote("test.jsonl", BODY)].leak(),
    ))
}

fn good() -> Reply {
    Reply::Whole(BODY.to_vec())
}

fn archive_of(members: &[(&str, EntryType)]) -> Vec<u8> {
    let mut builder = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
    for &(name, kind) in members {
        let mut header = Header::new_gnu();
        // Written raw, because the setter refuses the paths that are under test.
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_entry_type(kind);
        header.set_size(ARTICLE.len() as u64);
        header.set_cksum();
        builder.append(&header, ARTICLE).unwrap();
    }
    builder.into_inner().unwrap().finish().unwrap()
}

/// Fetches an archive of these members into a new cache.
fn fetch_archive(members: &[(&str, EntryType)]) -> (Result<PathBuf, Error>, TempDir) {
    let bytes = archive_of(members);
    let entry = entry(Packaging::Archive {
        file: remote("quiz.tar.gz", &bytes),
        root: "QUIZ",
    });
    let (store, cache) = store_with_server(vec![Reply::Whole(bytes)]);
    let fetch = || store.fetch(entry, &mut |_| {});
    // The server answers once, so the second fetch must be served by the cache.
    (fetch().and_then(|_| fetch()), cache)
}

fn write(path: &Path, bytes: &[u8]) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, bytes).unwrap();
}

fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    entries
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect()
}

#[test]
fn a_download_shows_the_licence_then_each_file() {
    let (store, cache) = store_with_server(vec![good(), good()]);
    let entry = two_files();
    assert_eq!(store.locate(entry), None);

    let (mut steps, mut received) = (Vec::new(), 0);
    let folder = store.fetch(entry, &mut |event| match event {
        FetchEvent::Licence { name, .. } => steps.push(format!("licence of {name}")),
        FetchEvent::Started { file, .. } => steps.push(file),
        FetchEvent::Advanced { bytes } => received += bytes,
        FetchEvent::Finished => steps.push("done".to_owned()),
        FetchEvent::Retrying { cause, .. } => panic!("{cause}"),
    });

    assert_eq!(
        steps,
        [
            "licence of quiz",
            "train.jsonl",
            "done",
            "test.jsonl",
            "done"
        ]
    );
    assert_eq!(received, 2 * BODY.len() as u64);
    assert_eq!(store.locate(entry), Some(folder.unwrap()));
    assert_eq!(
        fs::read(cache.path().join("quiz/test.jsonl")).unwrap(),
        BODY
    );
    assert_eq!(names_in(cache.path()), ["quiz"]);
}

#[test]
fn a_failed_download_says_why_and_leaves_nothing() {
    for (reply, cause) in [
        (Reply::Truncated, "Download"),
        (Reply::Status("404 Not Found"), "404"),
        (Reply::Whole(BODY.to_ascii_uppercase()), "Checksum"),
        (Reply::Whole(BODY.repeat(2)), "longer than"),
    ] {
        let (store, cache) = store_with_server(vec![reply]);
        let error = store.fetch(two_files(), &mut |_| {}).unwrap_err();
        assert!(error.to_string().contains("/quiz/train.jsonl"), "{error}");
        assert!(format!("{error:?}").contains(cause), "{error:?}");
        assert_eq!(names_in(cache.path()), [""; 0]);
    }
}

#[test]
fn a_stalled_server_times_out() {
    let (mut store, cache) = store_with_server(vec![Reply::Stalled]);
    store.downloader.timeout = Duration::from_millis(500);
    let start = Instant::now();
    assert!(matches!(
        store.fetch(two_files(), &mut |_| {}),
        Err(Error::Download { .. })
    ));
    assert!((store.downloader.timeout..Downloader::default().timeout).contains(&start.elapsed()));
    assert_eq!(names_in(cache.path()), [""; 0]);
}

#[test]
fn a_broken_download_is_retried_after_the_delay_that_the_server_asks_for() {
    let (mut store, cache) = store_with_server(vec![
        Reply::Truncated,
        Reply::Status("429 Too Many Requests\r\nRetry-After: 1"),
        Reply::Whole(BODY[..10].to_vec()),
        good(),
        Reply::Status("503 Service Unavailable"),
        Reply::Stalled,
        good(),
    ]);
    store.downloader.attempts = Downloader::default().attempts;
    store.downloader.timeout = Duration::from_secs(2);
    let mut delays = Vec::new();
    let folder = store.fetch(two_files(), &mut |event| {
        if let FetchEvent::Retrying { delay, .. } = event {
            delays.push(delay.as_millis());
        }
    });
    assert_eq!(fs::read(folder.unwrap().join("train.jsonl")).unwrap(), BODY);
    assert_eq!(delays, [10, 1_000, 40, 10, 20]);
    assert_eq!(names_in(cache.path()), ["quiz"]);
}

#[test]
fn retries_end_and_a_permanent_error_has_none() {
    let unavailable = || Reply::Status("503 Service Unavailable");
    for mut replies in [
        vec![unavailable(), unavailable(), unavailable(), unavailable()],
        vec![Reply::Status("404 Not Found")],
        vec![Reply::Status("429 Too Many Requests\r\nRetry-After: 3600")],
        vec![Reply::Whole(BODY.to_ascii_uppercase())],
        vec![Reply::Whole(BODY.repeat(2))],
    ] {
        // One more attempt would succeed.
        replies.extend([good(), good()]);
        let (mut store, cache) = store_with_server(replies);
        store.downloader.attempts = Downloader::default().attempts;
        store.fetch(two_files(), &mut |_| {}).unwrap_err();
        assert_eq!(names_in(cache.path()), [""; 0]);
    }
}

#[test]
fn a_later_fetch_gets_only_what_is_missing_or_damaged() {
    let (store, cache) = store_with_server(vec![good(), Reply::Truncated, good(), good()]);
    let entry = two_files();
    store.fetch(entry, &mut |_| {}).unwrap_err();
    assert_eq!(names_in(&cache.path().join("quiz")), ["train.jsonl"]);
    assert_eq!(store.locate(entry), None);

    let train = store.fetch(entry, &mut |_| {}).unwrap().join("train.jsonl");
    fs::write(&train, "damaged").unwrap();
    store.fetch(entry, &mut |_| {}).unwrap();
    assert_eq!(fs::read(train).unwrap(), BODY);
}

#[test]
fn an_archive_becomes_the_folder_of_its_set() {
    let (folder, cache) = fetch_archive(&[("QUIZ/dev/high/1.txt", EntryType::Regular)]);
    assert_eq!(
        fs::read(folder.unwrap().join("dev/high/1.txt")).unwrap(),
        ARTICLE
    );
    assert_eq!(names_in(cache.path()), ["quiz"]);
}

#[test]
fn an_archive_that_could_leave_its_folder_is_refused_whole() {
    let elsewhere = tempfile::tempdir().unwrap();
    let absolute = elsewhere.path().join("out.txt");
    for member in [
        ("../../out.txt", EntryType::Regular),
        (absolute.to_str().unwrap(), EntryType::Regular),
        ("QUIZ/link", EntryType::Symlink),
        ("QUIZ/link", EntryType::Link),
    ] {
        let (result, cache) = fetch_archive(&[("QUIZ/dev/high/1.txt", EntryType::Regular), member]);
        assert!(matches!(result, Err(Error::Unpack { .. })), "{result:?}");
        assert_eq!(names_in(cache.path()), [""; 0]);
        assert!(!absolute.exists());
    }
}

#[test]
fn a_partial_copy_in_the_data_folder_comes_before_the_cache() {
    let (mut store, cache) = store_with_server(vec![]);
    let own = tempfile::tempdir().unwrap();
    store.data_folder = Some(own.path().to_owned());
    for path in [
        own.path().join("race/dev/high/1.txt"),
        own.path().join("race/dev/middle/1.txt"),
        own.path().join("race/test/middle/2.txt"),
        cache.path().join("race/train/high/1.txt"),
    ] {
        write(&path, ARTICLE);
    }
    let open = |name| {
        store
            .open(name, None, &mut |event| panic!("{event:?}"))
            .unwrap()
    };

    assert_eq!(open("race").read_all().unwrap().examples.len(), 3);
    let high = open("race-high");
    assert_eq!(
        (high.spec(), high.splits()),
        ("race-high", vec![Split::Valid])
    );
    assert_eq!(high.read(Split::Valid).unwrap().examples.len(), 1);
    assert_eq!(high.published_size(Split::Valid), Some(3_451));
}

#[test]
#[ignore = "needs the real data sets in CVCQA_DATA_DIR"]
fn the_catalogue_checksums_are_those_of_the_real_files() {
    let data = PathBuf::from(env::var_os("CVCQA_DATA_DIR").expect("CVCQA_DATA_DIR is set"));
    for name in [
        "mctest",
        "dream",
        "squad",
        "addsent",
        "squadshifts-wiki",
        "cmrc2018",
    ] {
        let Source::Published {
            release:
                Release {
                    packaging: Packaging::Files(files),
                    folder,
                    ..
                },
            ..
        } = find(name).unwrap().source
        else {
            panic!("{name} is a list of files");
        };
        for file in *files {
            let path = data.join(folder).join(file.name);
            // The large training files are often left out, or cut down under another name.
            if ["train-v1.1.json", "cmrc2018_train.json"].contains(&file.name) && !path.exists() {
                continue;
            }
            let bytes = fs::read(path).unwrap();
            assert_eq!(
                (bytes.len() as u64, sha256(&bytes).as_str()),
                (file.bytes, file.sha256)
            );
        }
    }
}
