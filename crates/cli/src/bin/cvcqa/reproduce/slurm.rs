//! A recipe as a Slurm job array, and a last job that gathers its tables.

use std::path::{Path, PathBuf};

use anyhow::Result;
use cvcqa::internal::{shell_word, write_file};

use crate::flags::Hardware;

/// Default resources, as Slurm's are often one core and a few gigabytes. `submit.sh` options replace them.
const DEFAULT_CPUS: u16 = 8;
const MEMORY: &str = "32G";

/// Writes the scripts into `folder`, and gives the one that submits them. The jobs start in the
/// folder that it is run from.
pub(crate) fn write(
    folder: &Path,
    arguments: &[String],
    jobs: usize,
    hardware: &Hardware,
) -> Result<PathBuf> {
    let program = std::env::current_exe()?.to_string_lossy().into_owned();
    let command = Vec::from_iter(
        [&program]
            .into_iter()
            .chain(arguments)
            .map(|word| shell_word(word)),
    )
    .join(" ");
    let script = |name: &str, options: &str, flags: &str| {
        let text = format!(
            "#!/bin/sh\n#SBATCH --job-name=cvcqa-{name}\n{options}exec {command} {flags}\n"
        );
        write_file(&folder.join(format!("{name}.sbatch")), &text)
    };
    let gpus = hardware.gpus();
    let gpu = if gpus > 0 {
        format!("#SBATCH --gres=gpu:{gpus}\n")
    } else {
        String::new()
    };
    let threads = hardware.threads.unwrap_or(DEFAULT_CPUS);
    let cpus = format!("#SBATCH --cpus-per-task={threads}\n#SBATCH --mem={MEMORY}\n");
    let shard = format!("--shard \"$SLURM_ARRAY_TASK_ID/{jobs}\"");
    script(
        "runs",
        &format!("#SBATCH --array=1-{jobs}\n{gpu}{cpus}"),
        &shard,
    )?;
    script("gather", "", "--gather")?;

    let here = shell_word(&folder.to_string_lossy());
    let path = folder.join("submit.sh");
    let submit = format!(
        "#!/bin/sh\n\
         # Options such as --time go to the array; SBATCH_PARTITION and SBATCH_ACCOUNT reach both jobs.\n\
         # Submitting again finishes what is left.\n\
         set -eu\n\
         array=$(sbatch --parsable --output={here}/runs-%a.log \"$@\" {here}/runs.sbatch)\n\
         sbatch --dependency=\"afterany:${{array%%;*}}\" --output={here}/gather.log {here}/gather.sbatch\n"
    );
    write_file(&path, &submit)?;
    Ok(path)
}
