//! WordNet and nlprule's tokenizer, with small stand-ins for both.

use super::*;
use crate::store::resources::Resource;

const TOKENIZER: &[u8] = b"rules";
/// What `xz` makes of [`TOKENIZER`]. Only the decoder is built.
const TOKENIZER_XZ: &[u8] = b"\
    \xfd\x37\x7a\x58\x5a\x00\x00\x01\x69\x22\xde\x36\x02\x00\x21\x01\x0c\x00\x00\x00\x8f\x98\
    \x41\x9c\x01\x00\x04\x72\x75\x6c\x65\x73\x00\x00\x00\x00\x3c\x99\x9a\x89\x00\x01\x19\x05\
    \xbc\xe8\xec\xcb\x90\x42\x99\x0d\x01\x00\x00\x00\x00\x01\x59\x5a";

fn resource(file: RemoteFile) -> Resource {
    Resource {
        name: "words",
        credit: "us",
        licence: "free",
        folder: "quiz",
        file,
    }
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// The tokenizer's path, and how often its licence was shown.
fn tokenizer(store: &Store) -> (Result<PathBuf, Error>, usize) {
    let mut shown = 0;
    let path = store.nlprule_from(&resource(remote("t.bin", TOKENIZER)), &mut |event| {
        shown += usize::from(matches!(
            event,
            FetchEvent::Licence {
                licence: "free",
                ..
            }
        ));
    });
    (path, shown)
}

#[test]
fn wordnet_is_downloaded_once_and_only_its_dictionary_is_kept() {
    let bytes = archive_of(&[
        ("WordNet-3.0/dict/data.verb", EntryType::Regular),
        ("WordNet-3.0/doc/link", EntryType::Symlink),
    ]);
    let resource = resource(remote("wn.tar.gz", &bytes));
    let (store, cache) = store_with_server(vec![Reply::Whole(bytes)]);
    let mut events = Vec::new();
    let folder = store
        .wordnet_from(&resource, &mut |event| events.push(event))
        .unwrap();

    assert!(matches!(
        events[..],
        [
            FetchEvent::Licence { name: "words", .. },
            ..,
            FetchEvent::Finished
        ]
    ));
    assert_eq!(names_in(cache.path()), ["quiz"]);
    assert_eq!(fs::read(folder.join("data.verb")).unwrap(), ARTICLE);
    let again = store.wordnet_from(&resource, &mut |event| panic!("{event:?}"));
    assert_eq!(again.unwrap(), folder);
}

#[test]
fn wordnet_is_taken_from_the_first_folder_that_has_it() {
    let (mut store, cache) = store_with_server(vec![]);
    let own = tempfile::tempdir().unwrap();
    let [data, searched, system] =
        ["wordnet", "searched", "system"].map(|name| own.path().join(name));
    store.data_folder = Some(own.path().to_owned());
    store.wordnet_folders = vec![searched.clone(), system.clone()];
    fs::create_dir(&data).unwrap();
    for folder in [cache.path().join("wordnet"), system, searched, data] {
        write(&folder.join("data.verb"), b"");
        assert_eq!(
            store.wordnet(&mut |event| panic!("{event:?}")).unwrap(),
            folder
        );
    }
}

#[test]
fn the_tokenizer_is_downloaded_unpacked_and_replaced_if_damaged() {
    let reply = || Reply::Whole(gzip(TOKENIZER));
    let (store, cache) = store_with_server(vec![reply(), reply()]);
    let path = cache.path().join("quiz/t.bin");
    for _ in 0..2 {
        for licences in [1, 0] {
            let (found, shown) = tokenizer(&store);
            assert_eq!((&found.unwrap(), shown), (&path, licences));
            assert_eq!(fs::read(&path).unwrap(), TOKENIZER);
        }
        fs::write(&path, "damaged").unwrap();
    }
}

#[test]
fn the_users_own_tokenizer_needs_no_download() {
    for (name, bytes, is_cached) in [
        ("t.bin", TOKENIZER, false),
        ("t.bin.xz", TOKENIZER_XZ, true),
        ("t.bin.gz", &gzip(TOKENIZER), true),
    ] {
        let (mut store, cache) = store_with_server(vec![]);
        let own = tempfile::tempdir().unwrap();
        store.data_folder = Some(own.path().to_owned());
        write(&own.path().join("quiz").join(name), bytes);

        let path = tokenizer(&store).0.unwrap();
        assert_eq!(path.starts_with(cache.path()), is_cached);
        assert_eq!(fs::read(path).unwrap(), TOKENIZER);
        assert_eq!(names_in(&own.path().join("quiz")), [name]);
    }
}

#[test]
fn a_wrong_tokenizer_is_refused_by_name_and_leaves_nothing() {
    for (bytes, cause) in [
        (gzip(b"RULES"), "Checksum"),
        (gzip(&[0; 100_000]), "longer than"),
        (b"this is not packed at all".to_vec(), "gzip"),
    ] {
        for is_own in [false, true] {
            let replies = Vec::from_iter((!is_own).then(|| Reply::Whole(bytes.clone())));
            let (mut store, cache) = store_with_server(replies);
            let own = tempfile::tempdir().unwrap();
            write(&own.path().join("quiz/t.bin.gz"), &bytes);
            store.data_folder = is_own.then(|| own.path().to_owned());

            let error = tokenizer(&store).0.unwrap_err();
            assert!(error.to_string().contains("t.bin.gz"), "{error}");
            assert!(format!("{error:?}").contains(cause), "{error:?}");
            assert_eq!(names_in(cache.path()), [""; 0]);
        }
    }
}

#[test]
#[ignore = "needs the real data sets in CVCQA_DATA_DIR"]
fn the_real_tokenizer_unpacks_to_its_checksum() {
    let (mut store, _cache) = store_with_server(vec![]);
    store.data_folder = env::var_os("CVCQA_DATA_DIR").map(PathBuf::from);
    let path = store.nlprule(&mut |_| {}).unwrap();
    assert_eq!(fs::metadata(path).unwrap().len(), 11_590_973);
}
