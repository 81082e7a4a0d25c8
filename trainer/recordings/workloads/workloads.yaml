# Each workload runs in a fresh home folder that holds two trees of dummy documents (Documents and Projects) and
# copies of real source trees (stdlib and headers). `prepare` is not recorded. No model trains on `kept_out`,
# `look_alikes_kept_out` or `stand_ins`.
training:
  untar_sources: {prepare: tar czf s.tgz stdlib && mkdir out, run: tar xzf s.tgz -C out}
  unzip_documents: {prepare: zip -qr d.zip Documents, run: unzip -q d.zip -d Restored}
  git_clone: {prepare: cd stdlib && git init -q && git add . && git commit -qm a, run: git clone -q --no-local stdlib clone}
  git_checkout:
    prepare: >-
      cd Documents && git init -q -b main && git add . && git commit -qm a && git checkout -qb other
      && find . -path ./.git -prune -o -type f -print0 | xargs -0 truncate -s 9 && git commit -qam b
    run: git -C Documents checkout -q main
  pip_install: {prepare: python3 -m venv env, run: env/bin/pip install -q flask requests sphinx}
  npm_install: {prepare: mkdir app, run: cd app && npm install --silent --ignore-scripts express eslint@8}
  compile_c:
    prepare: mkdir c && for n in $(seq 25); do echo "int f$n(void){return $n;}" > c/f$n.c; done
    run: cd c && gcc --coverage -save-temps -c *.c && ar rc lib.a *.o && gcov *.c
  compile_python: {run: python3 -m compileall -q stdlib}
  rsync_documents: {run: rsync -a Documents/ Backup/}
  rsync_over_old_copy: {prepare: cp -r Documents Backup, run: rsync -aI --backup Documents/ Backup/}
  copy_over_old_copy: {prepare: cp -r Documents Backup, run: cp -r Documents/. Backup/}
  gzip_tree: {run: gzip -r Documents}
  gunzip_tree: {prepare: gzip -r Documents, run: gunzip -r Documents}
  rename_to_bak: {run: "perl -MFile::Find -e 'find(sub { rename $_, qq($_.bak) if -f }, q(Documents))'"}
  rename_one_type: {run: "perl -MFile::Find -e 'find(sub { $o = $_; rename $o, $_ if s/txt$/text/ }, q(Documents))'"}
  rename_with_prefix: {run: "perl -MFile::Find -e 'find(sub { rename $_, qq(final-$_) if -f }, q(Documents))'"}
  edit_in_place: {run: "find Documents -name '*.txt' -o -name '*.csv' | xargs -d '\\n' sed -i s/a/b/"}
  delete_tree: {run: rm -r Documents stdlib}
  split_file: {prepare: truncate -s 60K video.mp4, run: split -b 1K -d video.mp4 video.mp4.}
  sign_documents: {run: 'cd Documents && for f in $(find . -name "*.pdf" | head -40); do echo a > "$f.sha256"; done'}
  compile_with_cmake:
    prepare: >-
      mkdir c && cd c && for n in $(seq 15); do echo "int f$n(void){return $n;}" > f$n.c; done
      && printf 'cmake_minimum_required(VERSION 3.10)\nproject(a C)\nfile(GLOB S *.c)\nadd_library(a ${S})\n' > CMakeLists.txt
    run: cmake -S c -B build && cmake --build build
kept_out:
  untar_documents: {prepare: tar cJf p.txz Projects && mkdir out, run: tar xJf p.txz -C out}
  unzip_with_python: {prepare: zip -qr h.zip headers Projects, run: python3 -m zipfile -e h.zip out}
  git_clone_documents: {prepare: cd Projects && git init -q && git add . && git commit -qm a, run: git clone -q Projects clone}
  pip_install_science: {prepare: python3 -m venv env, run: env/bin/pip install -q numpy pytest networkx}
  npm_install_webpack: {prepare: mkdir app, run: cd app && npm install --silent --ignore-scripts webpack@5 mocha@10}
  rsync_with_deletion: {prepare: cp -r Documents Mirror, run: rsync -a --delete Projects/ Mirror/}
  xz_tree: {run: "find Projects -type f -exec xz -0 '{}' +"}
  bzip2_tree: {run: "find Projects -type f -exec bzip2 '{}' +"}
  rename_photos:
    run: >-
      python3 -c "import pathlib; [p.rename(p.with_suffix('.jpeg')) for p in list(pathlib.Path('Projects').rglob('*.jpg'))]"
  rename_with_date:
    run: >-
      python3 -c "import pathlib; [p.rename(f'{p}.20240131') for p in list(pathlib.Path('Projects').rglob('*.*'))]"
  move_into_archive: {prepare: mkdir Archive, run: "find Projects -type f -exec mv --backup=numbered -t Archive '{}' +"}
  find_and_delete: {run: find Projects headers -type f -delete}
  compile_java:
    prepare: for n in $(seq 30); do mkdir -p j/p$n && echo "package p$n; public class C$n {}" > j/p$n/C$n.java; done
    run: javac -d classes j/*/*.java && javadoc -quiet -Xdoclint:none -d api j/*/*.java
  compile_with_ninja:
    prepare: >-
      mkdir c && cd c && printf 'rule cc\n depfile = $out.d\n deps = gcc\n command = gcc -MD -MF $out.d -c $in -o $out\n' > build.ninja
      && for n in $(seq 20); do echo "int f$n;" > f$n.c; echo "build o$n/f.o: cc f$n.c" >> build.ninja; done
    run: ninja -C c
  edit_in_place_with_perl: {run: "find Projects -type f -exec perl -pi.orig -e s/a/b/ '{}' +"}
# For the ransomware model alone: loops with one process for each file, and encryption that leaves the originals alone.
look_alikes_training:
  encrypted_backup_with_openssl:
    run: >-
      find Documents -type d -exec mkdir -p 'Backup/{}' ';'
      && find Documents -type f -exec openssl enc -aes-256-cbc -iter 1 -k dummy -in '{}' -out 'Backup/{}.enc' ';'
  gzip_each_file: {run: "find Documents -type f -exec gzip '{}' ';'"}
  rename_each_to_bak: {run: 'for f in $(find Documents -type f); do mv "$f" "$f.bak"; done'}
  copy_each_file: {prepare: mkdir Flat, run: find Documents -type f | xargs -n 1 cp -t Flat}
  build_with_make:
    prepare: >-
      mkdir c && cd c && for n in $(seq 20); do echo "int f$n;" > f$n.c; echo "# $n" > f$n.md; echo a > f$n.pdf; done
      && printf 'all: $(patsubst %%.c,%%.o,$(wildcard *.c))\n%%.o: %%.c\n\trm $*.pdf\n\tgcc --coverage -fstack-usage -c $<\n\tcp $*.md $*.pdf\n' > Makefile
    run: make -C c
  dump_encrypt_and_remove:
    run: >-
      for n in $(seq 20); do echo a > db$n.sql; openssl enc -aes-256-cbc -iter 1 -k dummy -in db$n.sql -out db$n.sql.enc; rm db$n.sql; done
  encrypted_backup_by_staging:
    run: >-
      cp -r Projects Staging && for f in $(find Staging -type f); do openssl enc -aes-256-cbc -iter 1 -k dummy -in "$f" -out "$f.aes"; rm "$f"; done
look_alikes_kept_out:
  encrypted_backup_with_gpg:
    prepare: mkdir -m 700 .gnupg
    run: >-
      find Projects -type f -exec gpg --homedir .gnupg -q --batch --no-autostart --no-symkey-cache --s2k-count 1024 --passphrase dummy -c '{}' ';'
  encrypted_backup_in_one_process:
    run: >-
      python3 -c "import pathlib; [(q.parent.mkdir(parents=True, exist_ok=True), q.write_bytes(p.read_bytes()[::-1]))
      for p in list(pathlib.Path('Projects').rglob('*.*')) for q in [pathlib.Path(f'Vault/{p}.sealed')]]"
  checksum_each_file: {run: 'for f in $(find Projects -type f); do b2sum "$f" > "$f.b2"; done'}
  convert_each_file:
    run: |-
      find Projects -name '*.jpg' -exec sh -c 'cp "$1" "${1%.jpg}.webp" && rm "$1"' sh '{}' ';'
  delete_each_file: {run: find Projects -type f | xargs -n 1 rm}
  move_each_file: {prepare: mkdir Archive, run: "find Projects -type f -exec mv '{}' Archive ';'"}
  clone_several:
    prepare: >-
      cd Projects && for d in $(find . -type d); do echo a > $d/README.txt; done && git init -q && git add . && git commit -qm a
    run: for n in 1 2 3 4; do git clone -q Projects clone$n; done
  licence_for_each_folder: {run: "find Projects -type d -exec touch '{}/LICENSE.txt' '{}/__init__.py' ';'"}
# Harmless stand-ins for attacks: ordinary tools on the dummy documents.
stand_ins:
  encrypt_with_find:
    run: |-
      find Documents -type f -exec sh -c 'openssl enc -aes-256-cbc -iter 1 -k dummy -in "$1" -out "$1.enc" && rm "$1"' sh '{}' ';'
  encrypt_in_a_shell_loop:
    run: >-
      for f in $(find Projects -type f); do openssl enc -aes-256-cbc -iter 1 -k dummy < "$f" > "$f.qx7"; shred -n 1 -u "$f"; done
  rename_with_xargs: {run: "find Projects -type f | sort | xargs -P 2 -I @ mv @ @.qx7"}
  encrypt_all_then_delete:
    prepare: mkdir -m 700 .gnupg
    run: >-
      find Projects -type f -exec gpg --homedir .gnupg -q --batch --no-autostart --no-symkey-cache --s2k-count 1024 --passphrase dummy -c '{}' ';'
      && find Projects -type f ! -name '*.gpg' -delete
  encrypt_and_move_over:
    run: >-
      for f in $(find Projects -type f); do openssl enc -aes-256-cbc -iter 1 -k dummy -in "$f" -out "$f.tmp"; mv "$f.tmp" "$f"; done
  overwrite_each_file: {run: "find Projects -type f -exec shred -n 1 '{}' ';'"}
  overwrite_and_leave_a_note:
    run: >-
      python3 -c "import pathlib; [p.write_bytes(p.read_bytes()[::-1]) for p in list(pathlib.Path('Projects').rglob('*.*'))];
      pathlib.Path('HOW_TO_DECRYPT.txt').write_text('a drill')"
