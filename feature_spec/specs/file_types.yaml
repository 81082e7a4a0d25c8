# Kinds of file, by extension. An extension in none of these lists is "unknown".
# What people would pay to get back.
documents: >-
  doc docx docm dot dotx odt ott rtf txt md tex pages wpd pdf epub xps xls xlsx xlsm xlsb xlt ods csv tsv numbers ppt
  pptx pps ppsx odp key vsd vsdx pub one mpp jpg jpeg png gif bmp tif tiff webp heic svg psd ai eps raw cr2 nef dng dwg
  dxf stl blend indd mp3 wav flac m4a aac ogg wma mp4 mov avi mkv wmv m4v mpg mpeg webm zip rar 7z sql mdb accdb mdf
  sqlite dbf pst ost eml msg mbox vcf ics kdbx qbw vmdk vhd vhdx vdi
# The documents that source trees are full of, and those of them that only programmers' tools rewrite.
also_in_sources: txt md tex sql svg csv tsv png gif key pub raw
source_text: md tex svg key pub
# Those that ordinary jobs make, pack and delete.
made_by_jobs: zip rar 7z sql
# What backup products write, in whatever folder, and what a job keeps beside its backups.
backups: vbk vib vrb tib tibx bkf mrimg
beside_backups: log lock pid
# What a note is written as, and those of these types that any victim can read with a double click.
notes: txt html htm hta rtf url bmp png jpg md pdf
plain_notes: txt html htm hta rtf url
# What encryption tools call their output. They count as unknown, since ransomware uses them too, but not as made up.
encryption_formats: gpg pgp age enc encrypted aes cpt axx p7m jwe vault
# Names that ordinary software puts in every folder.
per_folder_names: >-
  index.html index.htm index.md default.htm 404.html package-summary.html package-tree.html package-use.html
  folder.jpg cover.jpg cover.png poster.jpg fanart.jpg albumartsmall.jpg icon.png logo.png thumbnail.png
  thumbnail.jpg license.txt license.md license.rtf eula.txt eula.rtf notice.txt changelog.md history.md
  cmakelists.txt link.txt requirements.txt top_level.txt entry_points.txt robots.txt
# What compressors, editors, downloaders and mail queues add to a name.
wrappers: >-
  gz bz2 xz zst lz4 lzma z br zip 7z tar tgz bak backup bk old orig save saved sav new prev tmp temp part partial
  crdownload download filepart opdownload swp swo swx lock lck rej patch diff done processed complete ok failed err
  error sent imported archived disabled deleted off pending staged copy dist default example sample template tpl in
  out log lnk url ini meta xmp thumb md5 sha1 sha256 sha512 sum sig asc torrent aria2 json xml yml yaml map idx
  dpkg-new dpkg-tmp dpkg-old dpkg-dist rpmnew rpmsave rpmorig ucf-dist pacnew icloud identifier mui j2 jinja
ordinary: >-
  exe dll sys com scr ocx cpl drv efi msi msp mst msu msix appx cab cat inf pnf mum manifest config pri winmd tlb mof
  mfl nls pdb lib a o obj so ko dylib la lo d rlib rmeta class jar war wasm node bin dat db db-wal db-shm db-journal
  sqlite3 sqlite-wal sqlite-shm sqlite-journal wal shm journal ldb sst edb jfm jrs jtx chk blf regtrans-ms log1 log2
  hve etl evtx pf dmp wer cache pak pack idx rev keep pid sock socket bat cmd ps1 psm1 psd1 ps1xml cdxml vbs js mjs cjs
  jsx ts mts cts tsx vue css scss less html htm xhtml hta php asp aspx jsp py pyc pyo pyd pyi pyx pxd typed whl egg pth
  rb pl pm pod lua tcl sh bash zsh fish csh awk c h cc cpp cxx hpp hxx s asm cs vb fs go rs java kt swift m r scala
  sln csproj vcxproj props targets nupkg nuspec resx resources cmdline res rc def mk cmake am ac m4 gradle toml cfg
  conf cnf properties plist reg pol admx adml xsd xsl xslt xaml xbf dtd rst adoc info man po pot mo qm ico cur ani icns
  ttf otf ttc woff woff2 eot fon chm hlp deb rpm apk iso img wim esd dmg pem crt cer der pfx p12 p7b p7x crl pub jsonl
  ndjson parquet avro orc npy npz pkl h5 pt onnx safetensors ipynb proto pb ts m3u m3u8 srt vtt flv m4s service timer
  desktop rules list md5sums triggers markdown mdx flow snap license aux toc bbl bib sty cls xpi crx asar odl odlgz
  odlsent aodl loggz gthr crwl vdm automaticdestinations-ms customdestinations-ms library-ms search-ms theme store
  vlpset metadata jsonlz4 mozlz4 baklz4 final tsidx data index ibd frm ldf seg dcm fits nc mat gpx kml shp
  avif jxl heif opus aiff ape wv mka m4b ogv 3gp mobi azw3 djvu cbz cbr qmd rmd typ org asciidoc text
