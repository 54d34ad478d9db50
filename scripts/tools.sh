# shellcheck shell=bash
# Sourced from the project's root. `provide PROGRAM...` puts programs on PATH, installing those that
# are missing from conda-forge into .tools/.

tools=$PWD/.tools
export PATH=${KUBEBUILDER_ASSETS:+$KUBEBUILDER_ASSETS:}$PATH:/usr/sbin:$tools/bin

package_of() {
  case $1 in
    kube-apiserver | kube-controller-manager) echo 'kubernetes-server=1.34' ;;
    kubectl | kubectl-convert) echo 'kubernetes-client=1.34' ;;
    helm) echo kubernetes-helm ;;
    ssh | sshd | ssh-keygen) echo openssh ;;
    promtool) echo prometheus ;;
    *) echo "$1" ;;
  esac
}

provide() {
  local program installer verb=create missing=() packages=()
  for program in "$@"; do
    if ! command -v "$program" >/dev/null; then
      missing+=("$program")
      packages+=("$(package_of "$program")")
    fi
  done
  if [[ ${#missing[@]} -eq 0 ]]; then
    return
  fi

  if ! installer=$(command -v micromamba || command -v mamba || command -v conda); then
    echo "Missing: ${missing[*]}" >&2
    echo "Put them on PATH or in KUBEBUILDER_ASSETS, or install micromamba, mamba or conda" >&2
    echo "(https://mamba.readthedocs.io) and this script will fetch them." >&2
    return 1
  fi
  if [[ -d $tools/conda-meta ]]; then
    verb=install
  fi
  echo "Installing ${missing[*]} into .tools/" >&2
  "$installer" "$verb" --quiet --yes --prefix "$tools" --override-channels --channel conda-forge "${packages[@]}"
}
