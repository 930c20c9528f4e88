//! `compare`

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use cvcqa::Api;
use cvcqa::internal::at_precision;
use cvcqa_engine::{Compute, Inference, Precision, PredictOptions};

use crate::flags::{self, EndpointArgs, EvalArgs, Hardware, KEY_VARIABLE, finite};
use crate::output::print_verdict;
use crate::predictors::{AnyPredictor, print_dry_run};
use crate::progress::Progress;

/// The variable that holds B's API key. A's key is used instead only if both endpoints have the same origin.
const KEY_VARIABLE_B: &str = "CVCQA_API_KEY_B";

#[derive(clap::Args)]
#[command(
    group = clap::ArgGroup::new("limits").multiple(true),
    mut_arg("data", |arg| arg.help("A catalogue name, a file or a folder [default: B's own data and limit]")),
    mut_arg("attacks", crate::flags::all_attacks_by_default),
    mut_arg("endpoint", |arg| arg.help("Ask the server at this URL for both models, which A and B then name; a key is read from CVCQA_API_KEY")),
)]
pub(crate) struct Args {
    /// The model to beat: a run folder, a fine-tuned model's hub name or folder, hgnn, bm25 or first-k
    #[arg(value_name = "A")]
    a: PathBuf,
    /// The new model [default: with --precision-b, A itself]
    #[arg(value_name = "B", required_unless_present = "precision_b")]
    b: Option<PathBuf>,
    /// The precision that B answers at, where --precision is A's [default: the same]
    #[arg(long, value_parser = flags::precision(), help_heading = "Hardware")]
    precision_b: Option<Precision>,
    /// Exit with 1 if B's clean score is more than this many points below A's
    #[arg(long, value_name = "POINTS", value_parser = finite, allow_negative_numbers = true, group = "limits")]
    max_clean_drop: Option<f64>,
    /// Exit with 1 if B's average gain is less than this many points, under the attacks that neither was trained on
    #[arg(long, value_name = "POINTS", value_parser = finite, allow_negative_numbers = true, group = "limits")]
    min_gain: Option<f64>,
    /// Judge the lower bound of each difference's 95% interval, and not its value
    #[arg(long, requires = "limits")]
    lower_bound: bool,
    /// How B answers, if it is a CVC run; A answers in its default way [default: iv]
    #[arg(long, value_parser = flags::inference(&["iv", "mv"]))]
    inference: Option<Inference>,
    /// Whether "no answer" may be the answer, for both models [default: as each was trained]
    #[arg(long, value_parser = flags::parse_switch(), num_args = 0..=1, default_missing_value = "on", help_heading = "Spans")]
    no_answer: Option<bool>,
    /// Print JSON in place of the table
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    examples: EvalArgs,
    #[command(flatten)]
    hardware: Hardware,
    #[command(flatten)]
    server: EndpointArgs,
    /// Ask this server for A only
    #[arg(
        long,
        value_name = "URL",
        group = "endpoints",
        conflicts_with = "endpoint",
        help_heading = "Endpoints"
    )]
    endpoint_a: Option<String>,
    /// Ask this server for B only; if A is at another server, B's key is read from CVCQA_API_KEY_B
    #[arg(
        long,
        value_name = "URL",
        group = "endpoints",
        help_heading = "Endpoints"
    )]
    endpoint_b: Option<String>,
    /// The protocol of B's server [default: as --api]
    #[arg(long, value_name = "API", value_parser = flags::api(), requires = "endpoint_b", help_heading = "Endpoints")]
    api_b: Option<Api>,
    /// The template for B's chat messages [default: as --prompt]
    #[arg(
        long,
        value_name = "FILE",
        requires = "endpoints",
        help_heading = "Endpoints"
    )]
    prompt_b: Option<PathBuf>,
}

impl Args {
    /// Gives the endpoint flags as they apply to A and to B.
    fn servers(&self) -> Result<[EndpointArgs; 2]> {
        let mut a = self.server.clone();
        a.endpoint = self.endpoint_a.clone().or(a.endpoint);
        let mut b = self.server.clone();
        b.endpoint = self.endpoint_b.clone().or(b.endpoint);
        b.api = self.api_b.unwrap_or(b.api);
        b.prompt = self
            .prompt_b
            .clone()
            .or(b.prompt.filter(|_| b.api == a.api || a.endpoint.is_none()));
        if b.endpoint.is_some() {
            ensure!(
                self.inference.is_none() && self.precision_b.is_none(),
                "--inference and --precision-b are for a local B"
            );
        } else {
            ensure!(
                self.prompt_b.is_none(),
                "--prompt-b needs an endpoint for B"
            );
        }
        Ok([a, b])
    }
}

fn key_variable_of_b(a: &EndpointArgs, b: &EndpointArgs) -> &'static str {
    let origin = |url: &String| reqwest::Url::parse(url).ok().map(|url| url.origin());
    let is_elsewhere =
        a.endpoint.is_some() && a.endpoint.as_ref().map(origin) != b.endpoint.as_ref().map(origin);
    if is_elsewhere || std::env::var_os(KEY_VARIABLE_B).is_some() {
        KEY_VARIABLE_B
    } else {
        KEY_VARIABLE
    }
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    let compute = args.hardware.open()?;
    let compute_b = args
        .precision_b
        .into_iter()
        .try_fold(compute.clone(), at_precision)?;
    let mut options = PredictOptions::default();
    options.abstains = args.no_answer;

    let [server_a, server_b] = args.servers()?;
    let name_b = args.b.as_ref().unwrap_or(&args.a);
    let open_local = |server: &EndpointArgs, name: &Path, compute: &Compute| {
        let open = || cvcqa::open_with(name).compute(compute).run();
        server.endpoint.is_none().then(open).transpose()
    };
    let local_a = open_local(&server_a, &args.a, &compute)?;
    let local_b = open_local(&server_b, name_b, &compute_b)?;
    let data = match local_b.as_ref().or(local_a.as_ref()) {
        Some(model) => args.examples.data(model)?,
        None => args.examples.named_data("--endpoint")?,
    };
    let side = |local: Option<cvcqa::Model>, server: &EndpointArgs, name: &Path, key| {
        anyhow::Ok(match local {
            Some(model) => AnyPredictor::Local(model.into()),
            None => AnyPredictor::Remote(server.open(Some(name), &data, options, key)?.into()),
        })
    };
    let a = side(local_a, &server_a, &args.a, KEY_VARIABLE)?;
    let key_b = key_variable_of_b(&server_a, &server_b);
    let b = side(local_b, &server_b, name_b, key_b)?;

    let report = cvcqa::compare(a.get(), b.get(), &data)
        .attacks(args.examples.attacks())
        .options(options)
        .maybe_inference(args.inference)
        .maybe_max_clean_drop(args.max_clean_drop)
        .maybe_min_gain(args.min_gain)
        .lower_bound(args.lower_bound)
        .observer(&mut Progress::new())
        .run()?;
    if args.server.dry_run {
        return print_dry_run(&[&a, &b], args.json);
    }
    a.log_usage();
    b.log_usage();
    print_verdict(&report, args.json, report.passed)
}
